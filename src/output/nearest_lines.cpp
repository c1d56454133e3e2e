#include "output/nearest_lines.hpp"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "output/number.hpp"
#include "output/recent_lines.hpp"
#include "output/syntax.hpp"

namespace gpuherd::output {
namespace {

/// The letters of `text` in lower case, so that `Val-Acc` is near `val_acc`.
std::string letters_of(std::string_view text) {
  std::string letters = lowercase(text);
  std::erase_if(letters, [](char c) { return !is_letter(c) && (c & 0x80) == 0; });
  return letters;
}

/// The share of `name`'s runs of three letters that `line` has. It forgives a typo or an abbreviation.
double resemblance(std::string_view line, std::string_view name) {
  const std::size_t run = std::min<std::size_t>(name.size(), 3);
  if (run == 0) return 0;
  const std::size_t runs = name.size() - run + 1;
  std::size_t found = 0;
  for (std::size_t at = 0; at < runs; ++at) found += contains(line, name.substr(at, run)) ? 1 : 0;
  return static_cast<double>(found) / static_cast<double>(runs);
}

/// Whether `line` has a number such as a metric's value is: one with a fraction, or not finite.
bool has_measurement(std::string_view line) {
  while (!line.empty()) {
    const std::string_view word = line.substr(0, std::max<std::size_t>(word_length(line), 1));
    std::string_view rest = word;
    if (take_bare_number(rest) && !skip_while(word, is_digit).empty()) return true;
    line.remove_prefix(word.size());
  }
  return false;
}

struct Candidate {
  double score = 0;
  std::size_t place = 0;
  std::string_view line;
};

}  // namespace

std::vector<std::string> find_nearest_lines(std::string_view lines, std::string_view name) {
  // Any measurement is worth showing, and so is half of the name.
  constexpr double least_score = 0.5;
  if (name.empty()) return {};
  const std::string wanted = letters_of(name);

  std::map<std::string, Candidate> by_letters;
  std::size_t place = 0;
  for_each_line(lines, [&](std::string_view line) {
    std::string letters = letters_of(line);
    const double score = resemblance(letters, wanted) + (has_measurement(line) ? least_score : 0);
    if (score >= least_score) by_letters[std::move(letters)] = {score, ++place, line};
  });

  std::vector<Candidate> candidates;
  for (const auto& [letters, candidate] : by_letters) candidates.push_back(candidate);
  std::ranges::sort(candidates, std::greater(),
                    [](const Candidate& c) { return std::pair(c.score, c.place); });
  candidates.resize(std::min(candidates.size(), max_nearest_lines));
  std::ranges::sort(candidates, std::less(), &Candidate::place);

  std::vector<std::string> nearest;
  for (const Candidate& candidate : candidates) nearest.push_back(quoted_line(candidate.line));
  return nearest;
}

}  // namespace gpuherd::output
