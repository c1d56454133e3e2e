#pragma once

#include <optional>
#include <string>
#include <string_view>

// Reads why a container did not start from the end of its output, which the engine shares with the job.

namespace gpuherd::container {

/// What an engine said as it gave up, as one printable line, with the mend if that is known.
std::string engine_complaint(std::string_view output);

/// Why a container's init could not execute the command, if that is how `output` ends.
std::optional<std::string> init_complaint(std::string_view output);

/// Whether a complaint is of something that is not there.
bool tells_of_absence(std::string_view complaint);

}  // namespace gpuherd::container
