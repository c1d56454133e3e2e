#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/time.hpp"
#include "gpu/nvml.hpp"

// An Xid is the driver's report of an error on a card. Most blame the program that ran there.

namespace gpuherd::gpu {

/// After an Xid that blames the card, it must answer without another for this long.
constexpr Duration xid_quiet_time = 60s;

/// Receives the Xids of the cards that it is told of. With a driver that has no events, none come.
class XidListener {
 public:
  explicit XidListener(const nvml::Api& api);
  ~XidListener();
  XidListener(const XidListener&) = delete;
  XidListener& operator=(const XidListener&) = delete;

  void listen_to(nvml::Handle card);

  /// For each card that was blamed since the last call, the latest cause. Does not wait.
  std::map<nvml::Handle, std::string> take_faults();

 private:
  const nvml::Api& api_;
  nvml::EventSet events_ = nullptr;
};

/// Keeps cards out of service after their Xids.
class Quarantine {
 public:
  void admit(int card, std::string cause, Instant now);

  /// Why the card is still held, if it is. The time in which it does not answer is not counted.
  std::optional<std::string> review(int card, bool answers, Instant now);

 private:
  struct Case {
    std::string cause;
    Instant quiet_since;
  };

  std::map<int, Case> cases_;
};

}  // namespace gpuherd::gpu
