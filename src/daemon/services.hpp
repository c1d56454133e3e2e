#pragma once

#include "base/home.hpp"
#include "base/loop.hpp"

namespace gpuherd::daemon {

class Caches;
class Checkouts;
class Engine;
class EventFeed;
class Housekeeper;
class LiveFeed;
class Portal;
class Snapshots;
class UsageLog;
struct Sidelines;

/// The parts of the daemon that routes may use. An `Assembly` owns them.
struct Services {
  Loop& loop;
  const Home& home;
  Engine& engine;
  Sidelines& sidelines;
  Caches& caches;
  UsageLog& usage;
  LiveFeed& feed;
  Portal& portal;
  EventFeed& events;
  Checkouts& checkouts;
  Snapshots& snapshots;
  Housekeeper& housekeeper;
};

}  // namespace gpuherd::daemon
