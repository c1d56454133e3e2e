#pragma once

#include <functional>
#include <map>

#include "base/loop.hpp"
#include "core/events.hpp"

namespace gpuherd::daemon {

/// Ties each `gpuherd run` to its job by a connection on which nothing is said. When the client goes,
/// the job is cancelled; when the job ends, the client sees the connection close.
class Tethers {
 public:
  Tethers(Loop& loop, std::function<void(core::Event)> sink) : loop_(loop), sink_(std::move(sink)) {}

  void tie(core::JobId job, const std::string& socket);
  void untie(core::JobId job) { tethers_.erase(job); }

 private:
  void lose(core::JobId job, const std::string& socket);

  Loop& loop_;
  std::function<void(core::Event)> sink_;
  std::map<core::JobId, FdWatch> tethers_;
};

}  // namespace gpuherd::daemon
