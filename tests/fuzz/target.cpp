#include "fuzz/target.hpp"

#include <algorithm>
#include <ctime>
#include <string>

#include "fuzz/checks.hpp"

namespace gpuherd::fuzz {
namespace {

constexpr unsigned inputs_per_stretch = 256;
/// CPU time, which a busy machine does not lengthen as it does libFuzzer's own timeout.
constexpr std::clock_t max_cpu_seconds = 5;

std::string stretched(std::string_view bytes, std::size_t size, Dice& dice) {
  const std::size_t start = dice() % bytes.size();
  const std::string_view piece = bytes.substr(start, 1 + dice() % (dice() % 2 == 0 ? 4 : 64));
  std::string longer(bytes.substr(0, start));
  while (longer.size() < size) longer += piece;
  return longer.append(bytes.substr(start));
}

void check_in_time(const Case& chosen, std::string_view bytes) {
  const std::clock_t start = std::clock();
  chosen.check(bytes);
  GPUHERD_CHECK(std::clock() - start < max_cpu_seconds * CLOCKS_PER_SEC);
}

}  // namespace

bool Target::run(std::string_view input) const {
  const std::size_t newline = input.find('\n');
  const auto chosen = std::ranges::find(cases, input.substr(0, newline), &Case::name);
  if (newline == std::string_view::npos || chosen == cases.end()) return false;
  const std::string_view bytes = input.substr(newline + 1);
  check_in_time(*chosen, bytes);

  Dice dice = dice_for(input);
  if (!bytes.empty() && dice() % inputs_per_stretch == 0)
    check_in_time(*chosen, stretched(bytes, stretched_bytes, dice));
  return true;
}

}  // namespace gpuherd::fuzz
