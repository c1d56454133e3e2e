#pragma once

#include <string>
#include <vector>

// The simulated device nodes are empty files, `nvidiactl` and `nvidiaN`, in a folder beside the state file.

namespace gpuherd::sim {

std::string node_folder(const std::string& state_path);

/// The N of a card's node. Backwards, since on real machines too it is not the index.
constexpr int minor_of(int card, int card_count) { return card_count - 1 - card; }

/// Holds open the nodes that this process can reach, as each of the real libraries does.
class DeviceNodes {
 public:
  /// With no control node, none are set up, and every card is within reach.
  DeviceNodes(const std::string& state_path, int card_count);
  ~DeviceNodes();
  DeviceNodes(const DeviceNodes&) = delete;
  DeviceNodes& operator=(const DeviceNodes&) = delete;

  /// Those of the first `card_count` cards whose node was not closed to us, in order.
  [[nodiscard]] std::vector<int> reachable(int card_count) const;

 private:
  bool hold(const std::string& path);

  std::vector<int> descriptors_;
  std::vector<int> hidden_;
};

}  // namespace gpuherd::sim
