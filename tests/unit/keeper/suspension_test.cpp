#include <sys/wait.h>

#include "keeper/rig.hpp"

namespace gpuherd::keeper {
namespace {

using testing::IsEmpty;

class Suspending : public Rig {
 protected:
  void start_family() {
    start_script("trap 'echo saved; exit 0' TERM; (setsid sleep 600 &); sleep 600 & wait");
    ASSERT_TRUE(eventually([&] { return std::ranges::count(marked(), "sleep", &Process::name) == 2; }));
  }

  bool ask(bool suspended) { return ask_to_suspend(await<Started>().keeper, record_path(), suspended); }

  [[nodiscard]] std::ptrdiff_t stopped() const {
    return std::ranges::count(marked(), true, &Process::stopped);
  }

  void suspend() {
    ASSERT_TRUE(ask(true));
    ASSERT_TRUE(eventually([&] { return std::ranges::all_of(marked(), &Process::stopped); }));
  }

  void await_running() {
    ASSERT_TRUE(eventually([&] { return stopped() == 0; }));
  }

  /// A process that asks for a suspension as a daemon does, and then waits to be killed.
  pid_t fork_asker() {
    const pid_t keeper = await<Started>().keeper;
    const pid_t asker = ::fork();
    if (asker != 0) return asker;
    wear_mark(askers_mark);
    ask_to_suspend(keeper, record_path(), true);
    ::raise(SIGSTOP);
    ::_exit(0);
  }

  ~Suspending() override {
    for (const Process& asker : *list_marked(askers_mark)) send_signals(asker, {SIGKILL});
  }

  const Mark askers_mark = random_mark();
};

TEST_F(Suspending, StopsAndContinuesTheWholeTree) {
  start_family();
  suspend();
  ASSERT_TRUE(ask(false));
  await_running();
  EXPECT_EQ(marked().size(), 3U);
}

TEST_F(Suspending, CatchesProcessesThatAreBeingForked) {
  start_script("for i in $(seq 200); do (exec sleep 600) & : >ready; done; wait");
  await_file("ready");
  suspend();
  ASSERT_TRUE(ask(false));
  await_running();
}

TEST_F(Suspending, LeavesStoppedWhatTheUserHadStopped) {
  start_family();
  const Process users = marked().back();
  send_signals(users, {SIGSTOP});
  ASSERT_TRUE(eventually([&] { return stopped() == 1; }));
  suspend();
  ASSERT_TRUE(ask(false));
  // The first process is the last to go on.
  ASSERT_TRUE(eventually([&] { return !marked().front().stopped; }));
  EXPECT_EQ(stopped(), 1);
  EXPECT_TRUE(read_process(users.pid)->stopped);
}

TEST_F(Suspending, EndsWithTheProcessThatAskedForIt) {
  start_family();
  const pid_t asker = fork_asker();
  ASSERT_TRUE(eventually([&] { return stopped() == 3; }));
  ::kill(asker, SIGKILL);
  await_running();
  ::waitpid(asker, nullptr, 0);
  suspend();
}

TEST_F(Suspending, TheLastOfManyRequestsWins) {
  start_script("until [ -e go ]; do sleep 0.01; done");
  const pid_t keeper = await<Started>().keeper;
  ::kill(keeper, SIGSTOP);
  for (const bool suspended : {true, true, false, true, false}) EXPECT_TRUE(ask(suspended));
  touch("go");
  ::kill(keeper, SIGCONT);
  finish();
  EXPECT_EQ(await<Exited>().code, 0);
}

TEST_F(Suspending, AStopLetsTheJobsHandlerRun) {
  order.kill_grace = 10min;
  start_family();
  suspend();
  ASSERT_TRUE(ask_to_stop(await<Started>().keeper, record_path()));
  ask(true);
  finish();
  EXPECT_EQ(await<Exited>().code, 0);
  EXPECT_EQ(log(), "saved\n");
}

TEST_F(Suspending, DoesNotCountTowardTheTimeLimit) {
  order.time_limit = 2s;
  start({"sleep", "600"});
  suspend();
  std::this_thread::sleep_for(*order.time_limit);
  EXPECT_THAT(all<Stopping>(), IsEmpty());
  ASSERT_TRUE(ask(false));
  finish();
  EXPECT_EQ(await<Stopping>().cause, StopCause::timeout);
  EXPECT_GT(await<Exited>().at - await<Started>().at, 2 * *order.time_limit - 100ms);
}

TEST_F(Suspending, ACleanUpEndsStoppedProcessesWithoutWaitingOutTheGrace) {
  order.kill_grace = 10min;
  start_family();
  suspend();
  kill_keeper();
  clean_up();
  EXPECT_THAT(marked(), IsEmpty());
}

}  // namespace
}  // namespace gpuherd::keeper
