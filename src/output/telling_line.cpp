#include "output/telling_line.hpp"

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "base/text.hpp"
#include "output/diagnostics.hpp"
#include "output/number.hpp"
#include "output/recent_lines.hpp"
#include "output/syntax.hpp"

namespace gpuherd::output {
namespace {

/// How well a line explains a failure, from worst to best.
enum class Weight {
  /// An exception that Python ignored while it shut down.
  noise,
  any,
  error,
  /// A launcher's exception that only says that its child failed.
  relayed,
  exception,
};

/// Whether `phrase` starts a word of `line`, other than as a metric's name: `error rate: 0.3`.
bool says(std::string_view line, std::string_view phrase) {
  for (std::size_t at = line.find(phrase); at != std::string_view::npos; at = line.find(phrase, at + 1)) {
    if (at > 0 && (is_alphanumeric(line[at - 1]) || line[at - 1] == '_')) continue;
    std::string_view rest = line.substr(at);
    rest = rest.substr(std::max(word_length(rest), phrase.size()));
    if (rest.starts_with(" rate")) continue;
    rest = skip_while(rest, [](char c) { return c == ':' || c == '=' || c == ' '; });
    // `error 2: no such device` and `Killed 9` have numbers too, but whole ones.
    if (peek(skip_while(rest, is_digit)) != '.' || !take_bare_number(rest)) return true;
  }
  return false;
}

bool looks_like_error(std::string_view line) {
  constexpr std::array<std::string_view, 17> phrases = {
      "error",  "fatal",  "failed",    "failure",      "panic",         "abort",
      "assert", "cannot", "can't",     "denied",       "killed",        "segmentation fault",
      "what()", "unable", "not found", "no such file", "out of memory",
  };
  const std::string lower = lowercase(line);
  if (says(lower, "warn") || contains(line, "Warning: ")) return false;
  return std::ranges::any_of(phrases, [&](std::string_view phrase) { return says(lower, phrase); });
}

/// Weighs lines that are not blank, in the order written.
class Scale {
 public:
  Weight weigh(std::string_view line) {
    if (line.starts_with("Exception ignored")) ignoring_ = true;
    if (is_stack_frame(line)) in_traceback_ = true;
    const Weight ordinary = ignoring_ ? Weight::noise : Weight::any;
    if (is_space(line.front()) && in_traceback_) return ordinary;

    const std::string_view type = leading_type(line);
    const bool named = is_exception_name(type) && is_diagnostic(line, "");
    const bool raised = named || (in_traceback_ && !type.empty());
    in_traceback_ = false;
    if (!raised) return !ignoring_ && looks_like_error(line) ? Weight::error : ordinary;
    if (std::exchange(ignoring_, false)) return Weight::noise;
    return only_relays(type) ? Weight::relayed : Weight::exception;
  }

 private:
  bool in_traceback_ = false;
  bool ignoring_ = false;
};

}  // namespace

std::string find_telling_line(std::string_view lines) {
  Scale scale;
  std::string_view telling;
  Weight heaviest = Weight::noise;
  for_each_line(lines, [&](std::string_view line) {
    line = without_rank(line);
    if (trim(line).empty()) return;
    const Weight weight = scale.weigh(line);
    if (weight < heaviest) return;
    heaviest = weight;
    telling = line;
  });
  return quoted_line(telling);
}

}  // namespace gpuherd::output
