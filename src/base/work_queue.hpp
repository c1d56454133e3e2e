#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <utility>
#include <vector>

#include "base/time.hpp"

namespace gpuherd {

/// Hands items from any thread to one worker, in order.
template <typename Item>
class WorkQueue {
 public:
  /// A worker that is waiting for a deadline is woken only for an urgent item.
  void push(Item item, bool urgent = true) {
    std::unique_lock lock(mutex_);
    items_.push_back(std::move(item));
    urgent_ |= urgent;
    const bool wake = urgent || !has_deadline_;
    lock.unlock();
    if (wake) changed_.notify_one();
  }

  void close() {
    {
      const std::scoped_lock lock(mutex_);
      closed_ = true;
    }
    changed_.notify_one();
  }

  /// Waits for items or the deadline, and takes all that there are. Nothing once it is closed and empty.
  std::optional<std::vector<Item>> take(std::optional<Instant> deadline = std::nullopt) {
    std::unique_lock lock(mutex_);
    has_deadline_ = deadline.has_value();
    if (deadline) {
      changed_.wait_until(lock, *deadline, [this] { return closed_ || urgent_; });
    } else {
      changed_.wait(lock, [this] { return closed_ || !items_.empty(); });
    }
    if (closed_ && items_.empty()) return std::nullopt;
    urgent_ = false;
    return std::exchange(items_, {});
  }

 private:
  std::mutex mutex_;
  std::condition_variable changed_;
  std::vector<Item> items_;
  bool urgent_ = false;
  bool has_deadline_ = false;
  bool closed_ = false;
};

}  // namespace gpuherd
