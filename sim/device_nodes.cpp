#include "device_nodes.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>

namespace gpuherd::sim {

std::string node_folder(const std::string& state_path) { return state_path + ".dev"; }

DeviceNodes::DeviceNodes(const std::string& state_path, int card_count) {
  const std::string stem = node_folder(state_path) + "/nvidia";
  if (!hold(stem + "ctl")) return;
  for (int card = 0; card < card_count; ++card) {
    if (!hold(stem + std::to_string(minor_of(card, card_count)))) hidden_.push_back(card);
  }
}

DeviceNodes::~DeviceNodes() {
  for (const int descriptor : descriptors_) ::close(descriptor);
}

bool DeviceNodes::hold(const std::string& path) {
  const int descriptor = ::open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor >= 0) descriptors_.push_back(descriptor);
  return descriptor >= 0;
}

std::vector<int> DeviceNodes::reachable(int card_count) const {
  std::vector<int> cards;
  for (int card = 0; card < card_count; ++card) {
    if (std::ranges::count(hidden_, card) == 0) cards.push_back(card);
  }
  return cards;
}

}  // namespace gpuherd::sim
