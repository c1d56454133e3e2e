#pragma once

#include <span>
#include <string>

#include "base/result.hpp"
#include "cli/command.hpp"

namespace gpuherd::cli {

/// Reads the words that follow the command's name. With `help` among the flags, nothing else is checked.
Result<Arguments> parse_arguments(const Command& command, std::span<const std::string> words);

std::string help_text(const Command& command);

}  // namespace gpuherd::cli
