#pragma once

#include <string_view>

// Git cannot say who wrote a file, so its name must tell code from what jobs produce.

namespace gpuherd::code {

/// Written in a programming language.
bool is_source(std::string_view path);

/// Has the ending of a settings file.
bool is_settings(std::string_view path);

/// Named as logs, results and checkpoints are. No source file is.
bool is_output(std::string_view path);

}  // namespace gpuherd::code
