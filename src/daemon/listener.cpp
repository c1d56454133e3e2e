#include "daemon/listener.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/json.hpp"

namespace gpuherd::daemon {
namespace {

/// About a millisecond's work, after which the loop has its turn.
constexpr std::size_t batch_bytes = std::size_t{32} << 10;
constexpr Duration min_look_interval = 1ms;
constexpr Duration max_look_interval = 500ms;

}  // namespace

Listener::Listener(Loop& loop, core::Interest interest, std::shared_ptr<HttpStream> stream)
    : interest_(std::move(interest)), stream_(std::move(stream)), moved_at_(steady_now()), next_(loop) {
  const Json hello{{"event", "subscribed"}, {"at", time_text(wall_now())}, {"summary", "Events follow."}};
  stream_->send(server_sent_event("subscribed", json_text(hello)));
}

bool Listener::is_catching_up() const {
  return is_open() && (!unsent_.empty() || stream_->backlog() > 0) &&
         steady_now() - moved_at_ < max_look_interval;
}

void Listener::offer(const SharedBulletin& bulletin) {
  if (!wants(bulletin->headline)) return;
  if (unsent_.empty()) moved_at_ = steady_now();
  unsent_.push_back(bulletin);
  if (unsent_.size() > max_behind) return drop();
  if (!next_.pending()) next_.after({}, [this] { send_more(); });
}

void Listener::send_more() {
  if (!is_open()) return unsent_.clear();
  const Duration pause = steady_now() - moved_at_;
  if (stream_->backlog() >= batch_bytes) {
    if (pause > max_pause && unsent_.size() > max_behind_in_pause) return drop();
    return next_.after(std::clamp(pause, min_look_interval, max_look_interval), [this] { send_more(); });
  }
  std::string batch;
  for (; !unsent_.empty() && batch.size() < batch_bytes; unsent_.pop_front())
    batch += server_sent_event(to_string(unsent_.front()->headline.kind), json_text(unsent_.front()->view()));
  stream_->send(batch);
  moved_at_ = steady_now();
  if (!unsent_.empty()) next_.after({}, [this] { send_more(); });
}

void Listener::drop() {
  const std::string why = strfmt(
      "this reader fell {} events behind, so they and later ones are lost to it; read faster, or ask for "
      "fewer",
      unsent_.size());
  stream_->send(server_sent_event("error", json_text({{"error", why}})));
  std::exchange(stream_, nullptr)->finish();
  unsent_.clear();
}

}  // namespace gpuherd::daemon
