#pragma once

#include <span>

#include "core/request.hpp"

// What holds for a job's container options together, whether they come with it or are changed later.

namespace gpuherd::core {

/// A queue may give container options to whichever of its jobs have an image. A job's `own` must not go
/// unheeded.
Status check_has_image(const Request& request, std::span<const std::string> own);

/// The note for a job whose container could reach cards that it was not given.
std::optional<std::string> exposure_of(const Request& request);

}  // namespace gpuherd::core
