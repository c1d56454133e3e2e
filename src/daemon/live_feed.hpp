#pragma once

#include <memory>
#include <vector>

#include "api/frames.hpp"
#include "base/http.hpp"
#include "daemon/observer.hpp"
#include "daemon/services.hpp"
#include "daemon/task.hpp"

namespace gpuherd::daemon {

/// Sends the overview's changes to those who watch. One frame is made for all of them, and the next is not
/// begun until it is done. With no watcher, nothing wakes.
class LiveFeed : public Observer {
 public:
  explicit LiveFeed(Loop& loop) : timer_(loop) {}

  void subscribe(const Services& services, std::shared_ptr<HttpStream> stream);

  void admitted(const core::event::Admitted&, bool) override { hurry(); }
  void saved(const core::Job&) override { hurry(); }
  void saved(const core::Sweep&) override { hurry(); }

 private:
  struct Watcher {
    std::shared_ptr<HttpStream> stream;
    bool is_current = false;  ///< It has the previous frame.
  };

  void hurry();
  void schedule();
  Detached broadcast();
  Task<api::Frames::Pair> next_frames();

  const Services* services_ = nullptr;
  std::vector<Watcher> watchers_;
  api::Frames frames_;
  Timer timer_;
  Instant last_frame_;
  bool has_news_ = false;
  bool is_busy_ = false;
};

}  // namespace gpuherd::daemon
