#include "ledger/lookout.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <array>

#include "base/clock.hpp"

namespace gpuherd::ledger {
namespace {

/// However busily others write, the cards are read no more often than this on their account.
constexpr Duration least_spacing = 20ms;

}  // namespace

Lookout::Lookout(Loop& loop, const Party& party, Loop::Callback on_change)
    : loop_(loop), party_(party), on_change_(std::move(on_change)), call_(loop) {}

void Lookout::start() {
  if (watched_ >= 0) return;
  // It is kept once made, since closing one takes milliseconds.
  if (!events_) {
    Fd events(::inotify_init1(IN_CLOEXEC));
    if (!events) return;
    events_.emplace(loop_, std::move(events), [this] { read_events(); });
  }
  watched_ = ::inotify_add_watch(events_->fd(), party_.folder().c_str(),
                                 IN_MOVED_TO | IN_MODIFY | IN_DELETE | IN_ONLYDIR | IN_DONT_FOLLOW);
  if (watched_ >= 0) call_soon();
}

void Lookout::stop() {
  if (watched_ < 0) return;
  ::inotify_rm_watch(events_->fd(), std::exchange(watched_, -1));
  call_.cancel();
}

void Lookout::read_events() {
  alignas(inotify_event) std::array<char, 4096> events{};
  const ssize_t size = ::read(events_->fd(), events.data(), events.size());
  for (const char* next = events.data(); next - events.data() < size;) {
    const auto& event = *reinterpret_cast<const inotify_event*>(next);
    next += sizeof event + event.len;
    if (event.wd != watched_) continue;
    if ((event.mask & IN_IGNORED) != 0) watched_ = -1;  // The folder has gone.
    const std::optional<EntryName> name = event.len > 0 ? parse_entry_name(event.name) : std::nullopt;
    if (name && name->kind != EntryName::Kind::draft && !party_.is_named_in(*name)) call_soon();
  }
}

void Lookout::call_soon() {
  if (call_.pending()) return;
  call_.at(last_call_ + least_spacing, [this] {
    last_call_ = steady_now();
    on_change_();
  });
}

}  // namespace gpuherd::ledger
