#include "keeper/rig.hpp"

namespace gpuherd::keeper {
namespace {

class Spares : public Rig {
 protected:
  /// Runs an empty job, and returns its keeper.
  pid_t use_a_keeper() {
    next_attempt();
    start_script("echo first");
    finish();
    return await<Started>().keeper;
  }

  /// Starts `script` under the keeper of an earlier job, with `between` in between. On a busy machine a spare
  /// can be missed, so this may take several tries.
  void start_on_a_spare(const std::string& script, const std::function<void(pid_t)>& between = [](pid_t) {}) {
    ASSERT_TRUE(eventually([&] {
      const pid_t earlier = use_a_keeper();
      between(earlier);
      next_attempt();
      start_script(script);
      const pid_t keeper = await<Started>().keeper;
      if (keeper == earlier) return true;
      ask_to_stop(keeper, record_path());
      finish();
      await_keepers_exit();
      return false;
    }));
  }
};

TEST_F(Spares, RunTheNextJobWithItsOwnLogAndRecord) {
  start_on_a_spare("echo second; exit 3");
  finish();
  EXPECT_EQ(log(), "second\n");
  EXPECT_EQ(await<Exited>().code, 3);
  EXPECT_TRUE(ends_clean());
}

TEST_F(Spares, DropAStopThatWasMeantForTheLastJob) {
  start_on_a_spare("sleep 0.1", [](pid_t keeper) { ::kill(keeper, SIGTERM); });
  finish();
  EXPECT_THAT(all<Stopping>(), testing::IsEmpty());
  EXPECT_EQ(await<Exited>().code, 0);
}

TEST_F(Spares, HeedAStopOnlyForTheJobThatTheyKeepAndEndItsWholeTree) {
  start_on_a_spare("(setsid sleep 600 &); sleep 600");
  const pid_t keeper = await<Started>().keeper;
  EXPECT_FALSE(ask_to_stop(keeper, spool.live_record({order.key.job, order.key.attempt - 1})));
  ASSERT_TRUE(ask_to_stop(keeper, record_path()));
  finish();
  EXPECT_EQ(await<Stopping>().cause, StopCause::asked);
  EXPECT_THAT(marked(), testing::IsEmpty());
}

TEST_F(Spares, PassNoDescriptorOnToAJob) {
  start_on_a_spare("ls /proc/$$/fd; :");
  finish();
  EXPECT_EQ(log(), "0\n1\n2\n");
}

TEST_F(Spares, ExitWhenNoOrderComesAndTheirStaleOffersLoseNone) {
  const pid_t first = use_a_keeper();
  await_keepers_exit();
  EXPECT_NE(use_a_keeper(), first);
  EXPECT_EQ(await<Exited>().code, 0);
}

}  // namespace
}  // namespace gpuherd::keeper
