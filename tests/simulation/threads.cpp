#include "simulation/threads.hpp"

#include <pthread.h>
#include <ucontext.h>

#include <memory>

#include "simulation/stage.hpp"

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

namespace gpuherd::simulation {
namespace {

class Fiber {
 public:
  static inline std::map<pthread_t, Fiber> all;
  static inline Fiber* running = nullptr;

  Fiber(void* (*body)(void*), void* argument) : body_(body), argument_(argument) {
    ::getcontext(&own_);
    own_.uc_stack = {.ss_sp = stack_.get(), .ss_size = stack_bytes};
    ::makecontext(&own_, &Fiber::enter, 0);
  }

  [[nodiscard]] bool done() const { return done_; }

  void resume() {
    alarm_.cancel();
    awaited_ = nullptr;
    Fiber* const outer = std::exchange(running, this);
    jump(callers_, own_, {stack_.get(), stack_bytes});
    running = outer;
  }

  void wait(const pthread_cond_t* condition, std::optional<Instant> deadline) {
    awaited_ = condition;
    if (deadline) alarm_.at(*deadline, [this] { resume(); });
    callers_stack_ = jump(own_, callers_, callers_stack_);
  }

  void notify(const pthread_cond_t* condition) {
    if (awaited_ != condition) return;
    awaited_ = nullptr;
    alarm_.after(dice().delay(1ms), [this] { resume(); });
  }

 private:
  static constexpr std::size_t stack_bytes = std::size_t{512} << 10;

  struct Stack {
    const void* bottom = nullptr;
    std::size_t size = 0;
  };

  static void enter() {
    Fiber& self = *running;
    self.callers_stack_ = land(nullptr);
    self.body_(self.argument_);
    self.done_ = true;
    self.wait(nullptr, std::nullopt);
  }

  // AddressSanitizer must be told of each change of stack. Both return the one that control came from.
  static Stack jump(ucontext_t& from, const ucontext_t& to, [[maybe_unused]] Stack stack) {
    void* shadow = nullptr;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(&shadow, stack.bottom, stack.size);
#endif
    ::swapcontext(&from, &to);
    return land(shadow);
  }

  static Stack land([[maybe_unused]] void* shadow) {
    Stack left;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(shadow, &left.bottom, &left.size);
#endif
    return left;
  }

  void* (*body_)(void*);
  void* argument_;
  std::unique_ptr<char[]> stack_ = std::make_unique_for_overwrite<char[]>(stack_bytes);
  ucontext_t own_{};
  ucontext_t callers_{};
  Stack callers_stack_;
  const pthread_cond_t* awaited_ = nullptr;
  Alarm alarm_;
  bool done_ = false;
};

int wait_for_signal(const pthread_cond_t* condition, pthread_mutex_t* mutex,
                    std::optional<Instant> deadline) {
  GPUHERD_CHECK(Fiber::running != nullptr);  // The loop never blocks.
  ::pthread_mutex_unlock(mutex);
  Fiber::running->wait(condition, deadline);
  return ::pthread_mutex_lock(mutex);
}

}  // namespace

void sleep_in_thread(Duration time) {
  if (Fiber::running != nullptr) Fiber::running->wait(nullptr, agenda().now() + time);
}

extern "C" {

int pthread_create(pthread_t* thread, const pthread_attr_t*, void* (*body)(void*), void* argument) noexcept {
  static pthread_t last = 0;
  *thread = ++last;
  Fiber::all.try_emplace(*thread, body, argument).first->second.resume();
  return 0;
}

int pthread_join(pthread_t thread, void** /*result*/) {
  for (Fiber& fiber = Fiber::all.at(thread); !fiber.done();) fiber.resume();
  Fiber::all.erase(thread);
  return 0;
}

/// The daemon detaches only threads that never wait.
int pthread_detach(pthread_t thread) noexcept { return pthread_join(thread, nullptr); }

int pthread_cond_wait(pthread_cond_t* condition, pthread_mutex_t* mutex) {
  return wait_for_signal(condition, mutex, std::nullopt);
}

/// The C++ library reads the clock to learn whether the wait timed out.
int pthread_cond_clockwait(pthread_cond_t* condition, pthread_mutex_t* mutex, clockid_t,
                           const timespec* end) {
  return wait_for_signal(condition, mutex, Instant(end->tv_sec * 1s + Duration(end->tv_nsec / 1000)));
}

int pthread_cond_broadcast(pthread_cond_t* condition) noexcept {
  for (auto& [thread, fiber] : Fiber::all) fiber.notify(condition);
  return 0;
}

int pthread_cond_signal(pthread_cond_t* condition) noexcept { return pthread_cond_broadcast(condition); }
}

}  // namespace gpuherd::simulation
