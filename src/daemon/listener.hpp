#pragma once

#include <deque>
#include <memory>

#include "base/http.hpp"
#include "daemon/bulletin.hpp"

namespace gpuherd::daemon {

/// One client of `GET /v1/events`. It is sent events as fast as it takes them. If it falls too far behind
/// it is told so and dropped, and so never misses one without knowing.
class Listener {
 public:
  /// Any listener may be this far behind, as after a huge `submit --from`.
  static constexpr std::size_t max_behind = 250'000;
  /// One that has taken nothing for `max_pause` may be only this far behind.
  static constexpr std::size_t max_behind_in_pause = 10'000;
  static constexpr Duration max_pause = 10s;

  /// Sends `subscribed`.
  Listener(Loop& loop, core::Interest interest, std::shared_ptr<HttpStream> stream);

  [[nodiscard]] bool is_open() const { return stream_ && stream_->is_open(); }
  [[nodiscard]] bool wants(const core::Headline& headline) const {
    return is_open() && interest_.covers(headline);
  }
  /// Whether it has events still to take, and is taking them.
  [[nodiscard]] bool is_catching_up() const;

  /// Queues it if it is wanted.
  void offer(const SharedBulletin& bulletin);

 private:
  void send_more();
  void drop();

  core::Interest interest_;
  std::shared_ptr<HttpStream> stream_;
  std::deque<SharedBulletin> unsent_;
  Instant moved_at_;
  Timer next_;
};

}  // namespace gpuherd::daemon
