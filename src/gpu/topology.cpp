#include "gpu/topology.hpp"

#include <algorithm>

namespace gpuherd::gpu {
namespace {

using nvml::Code;

constexpr int over_nvlink = 1;
constexpr int on_one_board = 2;
constexpr int unknown_distance = 8;

bool have_nvlink(const nvml::Api& api, nvml::Handle one, nvml::Handle other) {
  constexpr int nvlink_capability = 2;
  int status = -1;
  return api.peer_status(one, other, nvlink_capability, &status) == Code::success && status == 0;
}

int read_distance(const nvml::Api& api, nvml::Handle one, nvml::Handle other) {
  if (one == nullptr || other == nullptr) return unknown_distance;
  if (have_nvlink(api, one, other)) return over_nvlink;
  int level = -1;  // From 0 for one board to 50 for the whole system, in tens.
  if (api.common_ancestor(one, other, &level) != Code::success || level < 0 || level > 50) {
    return unknown_distance;
  }
  return on_one_board + level / 10;
}

}  // namespace

std::vector<std::vector<int>> read_distances(const nvml::Api& api, std::span<const nvml::Handle> cards) {
  std::vector<std::vector<int>> rows(cards.size(), std::vector<int>(cards.size()));
  for (std::size_t one = 0; one < cards.size(); ++one) {
    for (std::size_t other = 0; other < one; ++other) {
      rows[one][other] = rows[other][one] = read_distance(api, cards[one], cards[other]);
    }
  }
  const auto is_link = [](int distance) { return distance != 0 && distance != unknown_distance; };
  for (std::vector<int>& row : rows) {
    if (std::ranges::none_of(row, is_link)) row.clear();
  }
  return rows;
}

}  // namespace gpuherd::gpu
