#pragma once

#include <deque>
#include <map>
#include <string>

#include "base/home.hpp"
#include "base/loop.hpp"
#include "daemon/bulletin.hpp"
#include "formats/settings.hpp"
#include "keeper/order.hpp"

namespace gpuherd::daemon {

/// Runs the user's `notify` command once for each event that it is given, a few at a time.
class Notifier {
 public:
  static constexpr std::size_t max_running = 4;
  /// Past this many the oldest is dropped, since the end of a burst is what tells its outcome.
  static constexpr std::size_t max_queued = 1000;

  /// Since the daemon started.
  struct Record {
    std::int64_t succeeded = 0;
    std::int64_t failed = 0;
    std::int64_t dropped = 0;
    std::string last_trouble;
  };

  Notifier(Loop& loop, const Home& home, const formats::NotifySettings& settings);
  /// Ends the commands that still run.
  ~Notifier();

  void notify(SharedBulletin bulletin);

  [[nodiscard]] std::size_t pending() const { return queue_.size() + running_.size(); }
  [[nodiscard]] const Record& record() const { return record_; }

 private:
  struct Run {
    std::string subject;
    std::optional<FdWatch> channel;
  };

  void start_more();
  void start(const Bulletin& bulletin);
  void finish(pid_t supervisor);
  void note_failure(const std::string& subject, const Error& error);
  void note_trouble(std::int64_t& count, std::string trouble);

  Loop& loop_;
  keeper::Order order_;
  std::deque<SharedBulletin> queue_;
  std::map<pid_t, Run> running_;
  Record record_;
};

}  // namespace gpuherd::daemon
