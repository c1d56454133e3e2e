#pragma once

#include <list>
#include <optional>
#include <vector>

#include "api/prometheus.hpp"
#include "core/chronicle.hpp"
#include "daemon/listener.hpp"
#include "daemon/notifier.hpp"
#include "daemon/observer.hpp"
#include "daemon/services.hpp"

namespace gpuherd::store {
class Store;
}

namespace gpuherd::daemon {

/// Turns what the engine does into events, counts them, and hands them to listeners and the notifier.
///
/// An event goes out once its cause is on disk, so that a later daemon does not tell it again. One that
/// nobody wants is only counted.
class EventFeed : public Observer {
 public:
  static constexpr std::size_t max_listeners = 64;

  EventFeed(Loop& loop, const Home& home, const formats::NotifySettings& settings);

  /// Must precede the engine's start. `services` must last for as long as the loop runs.
  void follow(const Services& services);
  /// For a daemon that is stopping: runs the loop a little longer if events are still on their way.
  void wind_down();

  [[nodiscard]] std::size_t listeners() const;
  void subscribe(core::Interest interest, std::shared_ptr<HttpStream> stream);

  [[nodiscard]] const api::Totals& totals() const { return totals_; }
  /// Null without a `notify` setting.
  [[nodiscard]] const Notifier* notifier() const { return notifier_ ? &*notifier_ : nullptr; }

  void admitted(const core::event::Admitted& work, bool at_start) override;
  void saved(const core::Job& job) override;
  void saved(const core::Sweep& sweep) override;
  void read() override;

 private:
  struct Draft {
    std::shared_ptr<Bulletin> bulletin;
    bool notifies = false;
    bool was_missed = false;
    std::function<void(store::Store&)> complete;  ///< Optional. Runs on the store's thread.
  };

  void announce(core::JobNews news, const core::Job& job);
  /// Null if nobody wants it. Otherwise the caller describes it, at once.
  Draft* draft(const core::Headline& headline, Time at);
  void settle_drafts();
  void publish(const Draft& draft);
  void stop_when_idle(Instant deadline);
  [[nodiscard]] bool is_idle() const;

  Loop& loop_;
  const Services* services_ = nullptr;
  core::Chronicle chronicle_;
  api::Totals totals_;

  std::vector<Draft> drafts_;
  bool settling_ = false;

  core::NotifyRule rule_;
  std::optional<Notifier> notifier_;
  std::list<Listener> listeners_;
  /// What happened before anyone could listen to this daemon, kept for those who come at once.
  std::vector<SharedBulletin> missed_;
  Time opened_at_ = Time::max();
  Timer forget_missed_;
  Timer winding_down_;
};

}  // namespace gpuherd::daemon
