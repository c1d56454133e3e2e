#pragma once

#include "daemon/caches.hpp"
#include "daemon/checkouts.hpp"
#include "daemon/engine.hpp"
#include "daemon/event_feed.hpp"
#include "daemon/housekeeper.hpp"
#include "daemon/live_feed.hpp"
#include "daemon/portal.hpp"
#include "daemon/services.hpp"
#include "daemon/sideline.hpp"
#include "daemon/snapshots.hpp"
#include "daemon/usage_log.hpp"

namespace gpuherd::daemon {

/// All the parts of a daemon, joined to an engine that has yet to start.
class Assembly {
 public:
  Assembly(Loop& loop, const Home& home, const formats::Settings& settings, std::unique_ptr<Engine> engine);

 private:
  std::unique_ptr<Engine> engine_;
  Caches caches_;
  LiveFeed feed_;
  EventFeed events_;
  Portal portal_;
  Sidelines sidelines_;  ///< Their threads end before what they use.
  UsageLog usage_;
  Checkouts checkouts_;
  Snapshots snapshots_;
  Housekeeper housekeeper_;

 public:
  const Services services;
};

}  // namespace gpuherd::daemon
