#pragma once

#include <span>
#include <string>

#include "formats/document.hpp"
#include "formats/sweep_file.hpp"

// What the command line says of a sweep becomes part of a native document, so that there is one reader.

namespace gpuherd::formats {

/// Puts what `flags` state, but for the command, into the mapping `document`, in place of its own.
void lay_flags_over(Node& document, const Overrides& flags, Report& report);

/// Sets the command of `document`, with `${args}` at its end if it passes no parameter.
void put_command(Node& document, std::span<const std::string> words);

}  // namespace gpuherd::formats
