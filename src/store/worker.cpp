#include "store/worker.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "store/schema.hpp"

namespace gpuherd::store {
namespace {

constexpr Duration retry_interval = 1s;

}  // namespace

Worker::Worker(const std::string& path, Loop& loop, Health health)
    : path_(path), loop_(loop), health_(std::move(health)), database_(path) {
  prepare_schema(database_);
  store_.emplace(database_);
}

Result<std::unique_ptr<Worker>> Worker::open(const std::string& path, Loop& loop, Health health,
                                             const Work& load) {
  try {
    std::unique_ptr<Worker> worker(new Worker(path, loop, std::move(health)));
    GPUHERD_TRY(load(*worker->store_));
    worker->database_.allow_writes();
    worker->database_.sync_log();  // What is found there may be acknowledged, with no further commit.
    worker->thread_ = std::thread(&Worker::run, worker.get());
    return worker;
  } catch (const std::exception& error) {
    return failure(
        "cannot open the database {}: {}. It is untouched; if it is damaged, restore it from a backup, "
        "or move its whole folder away to start afresh",
        path, error.what());
  }
}

Worker::~Worker() {
  queue_.close();
  if (thread_.joinable()) thread_.join();
}

void Worker::read(Work work, Done done) { queue_.push({Task::Kind::read, std::move(work), std::move(done)}); }

void Worker::transact(Work work, Done done) {
  queue_.push({Task::Kind::transact, std::move(work), std::move(done)});
}

void Worker::record(std::function<void(Store&)> work, Loop::Callback stored, bool urgent) {
  Work always_succeeds = [work = std::move(work)](Store& store) { return work(store), Status(); };
  Done done = [stored = std::move(stored)](const Status&) { stored(); };
  queue_.push({Task::Kind::record, std::move(always_succeeds), std::move(done), urgent}, urgent);
}

void Worker::run() {
  while (std::optional<std::vector<Task>> tasks = queue_.take(commit_at_)) {
    for (Task& task : *tasks) perform(std::move(task));
    if (commit_at_ && *commit_at_ <= steady_now()) commit();
  }
  if (!uncommitted_.empty()) commit();
}

void Worker::perform(Task task) {
  if (task.kind == Task::Kind::read) {
    Status status;
    try {
      if (!uncommitted_.empty()) begin();
    } catch (const std::exception& error) {
      // A transaction left open would hold only some of the records, and be taken for all of them.
      status = failure("cannot write to the database {}: {}", path_, error.what());
      abandon(status.error());
    }
    try {
      if (status) status = task.work(*store_);
    } catch (const std::exception& error) {
      status = failure("cannot read the database {}: {}", path_, error.what());
    }
    return finish({std::move(task)}, status);
  }

  const bool hurry = task.kind == Task::Kind::transact || (task.urgent && !failing_);
  const Instant due = steady_now() + (hurry ? Duration() : commit_delay);
  if (hurry || !commit_at_) commit_at_ = due;
  try {
    begin();
    database_.run("SAVEPOINT task");
    const Status status = task.work(*store_);
    if (!status) {
      database_.run("ROLLBACK TO task");
      store_->forget_cached();
    }
    database_.run("RELEASE task");
    if (!status) return finish({std::move(task)}, status);
    uncommitted_.push_back(std::move(task));
  } catch (const std::exception& error) {
    uncommitted_.push_back(std::move(task));
    abandon(failure("cannot write to the database {}: {}", path_, error.what()));
  }
}

/// Opens a transaction unless one is open, and repeats in it the records that a failed one left.
void Worker::begin() {
  if (database_.in_transaction()) return;
  database_.run("BEGIN");
  for (const Task& task : uncommitted_) (void)task.work(*store_);
}

void Worker::commit() {
  try {
    begin();
    // A transaction that changes nothing always commits, and would not show that the disk has room again.
    if (failing_)
      database_.execute(strfmt("PRAGMA user_version = {}", database_.integer("PRAGMA user_version")));
    database_.run("COMMIT");
  } catch (const std::exception& error) {
    return abandon(failure("cannot write to the database {}: {}", path_, error.what()));
  }
  commit_at_.reset();
  set_health(std::nullopt);
  finish(std::exchange(uncommitted_, {}), {});
}

void Worker::abandon(const Error& error) {
  try {
    if (database_.in_transaction()) database_.run("ROLLBACK");
  } catch (const DatabaseError&) {
    // SQLite rolls back by itself after the errors that could make this fail.
  }
  store_->forget_cached();
  commit_at_ = steady_now() + retry_interval;
  set_health(error.message);

  std::vector<Task> fallen;
  for (Task& task : std::exchange(uncommitted_, {})) {
    (task.kind == Task::Kind::record ? uncommitted_ : fallen).push_back(std::move(task));
  }
  finish(std::move(fallen), error);
}

void Worker::finish(std::vector<Task> tasks, const Status& status) {
  if (tasks.empty()) return;
  loop_.post([tasks = std::move(tasks), status] {
    for (const Task& task : tasks) task.done(status);
  });
}

void Worker::set_health(std::optional<std::string> error) {
  if (failing_ == error.has_value()) return;
  failing_ = error.has_value();
  loop_.post([health = health_, error = std::move(error)] { health(error); });
}

}  // namespace gpuherd::store
