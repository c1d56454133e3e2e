#pragma once

#include "base/home.hpp"
#include "base/loop.hpp"

namespace gpuherd::daemon {

class Engine;

/// The parts of the daemon that routes may use. main.cpp owns them.
struct Services {
  Loop& loop;
  const Home& home;
  Engine& engine;
};

}  // namespace gpuherd::daemon
