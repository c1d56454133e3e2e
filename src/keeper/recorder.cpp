#include "keeper/recorder.hpp"

#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <thread>
#include <utility>

#include "base/clock.hpp"
#include "keeper/bell.hpp"
#include "keeper/record_format.hpp"

namespace gpuherd::keeper {
namespace {

constexpr Duration ring_interval = 200ms;

}  // namespace

Recorder::Recorder(Fd locked_record, const Spool& spool, AttemptKey key)
    : record_(std::move(locked_record)), bell_(spool.bell()), key_(key) {}

void Recorder::close_torn_line() {
  const off_t size = ::lseek(record_.get(), 0, SEEK_END);
  char last = 0;
  if (size > 0 && (::pread(record_.get(), &last, 1, size - 1) != 1 || last != '\n'))
    add_line(torn_line_ending);
}

void Recorder::add(const Entry& entry) { add_line(entry_line(entry)); }

Status Recorder::write_queued() {
  while (!unwritten_.empty()) {
    // After a short write the next one carries on in the middle of the line, so nothing is torn.
    const ssize_t written = TEMP_FAILURE_RETRY(::write(record_.get(), unwritten_.data(), unwritten_.size()));
    if (written < 0) return os_failure("cannot write the record of attempt {}", key_);
    unwritten_.erase(0, static_cast<std::size_t>(written));
    has_news_ = true;
  }
  return {};
}

bool Recorder::deleted() const {
  struct stat status{};
  return ::fstat(record_.get(), &status) == 0 ? status.st_nlink == 0 : errno == ESTALE;
}

bool Recorder::flush() {
  if (!write_queued() && deleted()) unwritten_.clear();
  return unwritten_.empty();
}

Status Recorder::write_now(const Entry& entry) {
  add(entry);
  Status written = write_queued();
  has_news_ = false;
  if (!written) {
    unwritten_.clear();
    close_torn_line();
  }
  return written;
}

Instant Recorder::publish(Instant now) {
  const bool flushed = flush();
  if (has_news_ && now >= next_ring_) {
    ring(bell_, key_);
    has_news_ = false;
    next_ring_ = now + ring_interval;
  }
  if (has_news_) return next_ring_;
  return flushed ? Instant::max() : now + retry_interval;
}

void Recorder::close() {
  while (!flush()) std::this_thread::sleep_for(retry_interval);
  // Closing alone would leave it locked if the daemon or the spawner had yet to close its copy.
  ::flock(record_.get(), LOCK_UN);
  record_.reset();
  ring(bell_, key_);
}

void Recorder::close_unstarted(const Entry& why) {
  add(why);
  add(Clean{.at = wall_now()});
  if (!flush()) unwritten_.clear();
  close();
}

}  // namespace gpuherd::keeper
