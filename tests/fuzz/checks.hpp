#pragma once

#include <random>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"
#include "output/report.hpp"

// What several targets need to state their properties.

namespace gpuherd::fuzz {

using Dice = std::minstd_rand;
/// Chance that depends only on the input, so that a finding replays.
Dice dice_for(std::string_view bytes);

/// `bytes` cut at random, as reads might cut them.
std::vector<std::string_view> pieces_of(std::string_view bytes);

std::string with_crlf(std::string_view text);

/// The path of a file that now holds `bytes`, in a folder that is removed at exit.
std::string scratch_file(std::string_view name, std::string_view bytes);

/// Whether a terminal would show it as one line of text.
bool is_printable(std::string_view text);

/// An error must say why, in lines that are safe for a terminal.
void check_error(const Error& error);

/// Whether `result` has a value. If not, its error is checked.
template <typename T>
bool accepted(const Result<T>& result) {
  if (!result) check_error(result.error());
  return result.ok();
}

/// Checks what output/report.hpp promises.
void check_reports(const std::vector<output::Report>& reports, const output::Objective& objective);
/// Unlike `==`, it takes NaN for equal to itself.
bool same_reports(const std::vector<output::Report>& a, const std::vector<output::Report>& b);

}  // namespace gpuherd::fuzz
