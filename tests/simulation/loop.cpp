#include "simulation/loop.hpp"

#include <fcntl.h>
#include <poll.h>

#include <list>

#include "base/loop.hpp"
#include "simulation/stage.hpp"

namespace gpuherd {

struct WatchedDescriptor {
  Fd fd;
  Loop::Callback on_readable;
  simulation::Alarm call;
};

static std::list<WatchedDescriptor> watched_descriptors;
static int loops_ended = 0;

void simulation::notice_readable_descriptors() {
  for (WatchedDescriptor& watched : watched_descriptors) {
    pollfd question{.fd = watched.fd.get(), .events = POLLIN};
    if (!watched.call.pending() && ::poll(&question, 1, 0) > 0)
      watched.call.after(dice().delay(1ms), watched.on_readable);
  }
}

struct Loop::State {
  std::list<simulation::Alarm> posted;
};

Loop::Loop() : state_(std::make_unique<State>()) {}
Loop::~Loop() { ++loops_ended; }

void Loop::post(Callback callback) {
  state_->posted.emplace_back().after({}, [this, callback = std::move(callback)] {
    state_->posted.pop_front();
    callback();
  });
}

// The simulation runs the loop, and stops the daemon, from outside. It opens no socket.
void Loop::run() { GPUHERD_UNREACHABLE(); }
void Loop::stop() { GPUHERD_UNREACHABLE(); }
void Loop::on_signal(std::initializer_list<int> /*signals*/, Callback /*callback*/) { GPUHERD_UNREACHABLE(); }
boost::asio::io_context& Loop::context() { GPUHERD_UNREACHABLE(); }

struct Timer::State : simulation::Alarm {};

Timer::Timer(Loop& /*loop*/) : state_(std::make_shared<State>()) {}
Timer::~Timer() = default;

/// One that belongs to a request in hand is never destroyed, and must end with its loop all the same.
void Timer::at(Instant deadline, Loop::Callback callback) {
  state_->at(deadline, [loop = loops_ended, callback = std::move(callback)] {
    if (loop == loops_ended) callback();
  });
}

void Timer::after(Duration delay, Loop::Callback callback) {
  at(simulation::agenda().now() + delay, std::move(callback));
}
void Timer::cancel() { state_->cancel(); }
bool Timer::pending() const { return state_->pending(); }

struct FdWatch::State {
  std::list<WatchedDescriptor>::iterator watched = watched_descriptors.emplace(watched_descriptors.end());
};

FdWatch::FdWatch(Loop& /*loop*/, Fd fd, Loop::Callback on_readable) : state_(std::make_shared<State>()) {
  ::fcntl(fd.get(), F_SETFL, O_NONBLOCK);
  state_->watched->fd = std::move(fd);
  state_->watched->on_readable = std::move(on_readable);
}

FdWatch::~FdWatch() { watched_descriptors.erase(state_->watched); }
int FdWatch::fd() const { return state_->watched->fd.get(); }

}  // namespace gpuherd
