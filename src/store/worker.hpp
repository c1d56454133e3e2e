#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/loop.hpp"
#include "base/work_queue.hpp"
#include "store/store.hpp"

namespace gpuherd::store {

/// How long a write that nobody waits for may go uncommitted, so that many share one sync.
constexpr Duration commit_delay = 25ms;

/// The thread that owns the database. Work is done in the order given, each piece seeing all before it,
/// and the callbacks run on the loop.
class Worker {
 public:
  using Work = std::function<Status(Store&)>;
  using Done = std::function<void(Status)>;
  /// Told when writes begin to fail, and when they work again.
  using Health = std::function<void(std::optional<std::string> error)>;

  /// Opens the store, and runs `load` on it in the caller's thread. If either fails, the file is untouched.
  static Result<std::unique_ptr<Worker>> open(const std::string& path, Loop& loop, Health health,
                                              const Work& load);

  /// Commits what is left.
  ~Worker();

  void read(Work work, Done done);

  /// A change that stands or falls with its commit. `done` follows the sync; on an error, nothing changed.
  void transact(Work work, Done done);

  /// A change that has happened, and must be recorded however long that takes. It is run again after a
  /// failed commit. `stored` follows the sync, which is at once if it is `urgent`.
  void record(std::function<void(Store&)> work, Loop::Callback stored, bool urgent);

 private:
  struct Task {
    enum class Kind { read, transact, record };
    Kind kind;
    Work work;
    Done done;
    bool urgent = true;
  };

  Worker(const std::string& path, Loop& loop, Health health);
  void run();
  void perform(Task task);
  void begin();
  void commit();
  void abandon(const Error& error);
  void finish(std::vector<Task> tasks, const Status& status);
  void set_health(std::optional<std::string> error);

  std::string path_;
  Loop& loop_;
  Health health_;
  Database database_;
  std::optional<Store> store_;

  std::vector<Task> uncommitted_;
  std::optional<Instant> commit_at_;
  bool failing_ = false;

  WorkQueue<Task> queue_;
  std::thread thread_;
};

}  // namespace gpuherd::store
