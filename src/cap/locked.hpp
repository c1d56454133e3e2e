#pragma once

#include <pthread.h>

#include <atomic>
#include <new>

namespace gpuherd::cap {

/// Access to this process's one `T`, for one thread at a time. A forked child has none of its parent's
/// GPU memory, so it starts with a blank `T`, and with the lock free whichever thread held it.
template <typename T>
class Locked {
 public:
  Locked() {
    if (!watching_forks_ && !watching_forks_.exchange(true)) {
      ::pthread_atfork(nullptr, nullptr, [] { new (&guarded_) Guarded; });
    }
    ::pthread_mutex_lock(&guarded_.lock);
  }
  ~Locked() { ::pthread_mutex_unlock(&guarded_.lock); }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

  T& operator*() const { return guarded_.value; }
  T* operator->() const { return &guarded_.value; }

 private:
  struct Guarded {
    pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    T value{};
  };

  static constinit inline Guarded guarded_;
  static constinit inline std::atomic<bool> watching_forks_;
};

}  // namespace gpuherd::cap
