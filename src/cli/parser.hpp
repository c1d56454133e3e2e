#pragma once

#include <span>
#include <string>

#include "base/result.hpp"
#include "cli/command.hpp"

namespace gpuherd::cli {

/// Reads the words that follow the command's name. With `help` among the flags, nothing else is checked.
Result<Arguments> parse_arguments(const Command& command, std::span<const std::string> words);

std::string help_text(const Command& command);

/// Each value, in order, of a flag that may be repeated: one whose `Flag::value` ends in `...`.
std::vector<std::string> every_value(const Arguments& arguments, std::string_view flag);

/// For `Operands::any`, whether there are some and all came after `--`.
bool operands_follow_dashes(const Arguments& arguments);

}  // namespace gpuherd::cli
