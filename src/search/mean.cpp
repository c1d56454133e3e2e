#include "search/mean.hpp"

#include <algorithm>

namespace gpuherd::search {
namespace {

using Kind = Feedback::Kind;

/// Over the runs that have these numbers.
std::vector<double> means(std::span<const Feedback* const> runs, std::vector<double> Feedback::* numbers) {
  std::size_t size = 0;
  for (const Feedback* run : runs) size = std::max(size, (run->*numbers).size());
  const auto has_all = [&](const Feedback* run) { return (run->*numbers).size() == size; };
  const auto count = static_cast<double>(std::ranges::count_if(runs, has_all));
  std::vector<double> result(size);
  for (const Feedback* run : runs) {
    for (std::size_t at = 0; at < size && has_all(run); ++at) result[at] += (run->*numbers)[at] / count;
  }
  return result;
}

}  // namespace

Feedback mean_of(std::span<const Feedback* const> runs) {
  const auto count = [&](Kind kind) { return std::ranges::count(runs, kind, &Feedback::kind); };
  const auto complete = count(Kind::complete);
  const auto pruned = count(Kind::pruned);
  if (count(Kind::too_big) > 0) return {Kind::too_big};
  if (count(Kind::failed) > complete + pruned) return {Kind::failed};
  if (complete + pruned == 0) return {Kind::dropped};

  Feedback mean{pruned > complete ? Kind::pruned : Kind::complete, means(runs, &Feedback::losses),
                means(runs, &Feedback::violations)};
  for (const Feedback* run : runs) {
    if (mean.kind != Kind::pruned || run->kind != Kind::pruned) continue;
    mean.last_step += run->last_step / static_cast<double>(pruned);
    mean.last_loss += run->last_loss / static_cast<double>(pruned);
  }
  return mean;
}

}  // namespace gpuherd::search
