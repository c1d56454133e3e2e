#include <gmock/gmock.h>

#include "core/world.hpp"

namespace gpuherd::core {
namespace {

using testing::HasSubstr;
using Jobs = std::vector<JobId>;
using Part = World::Part;
using enum JobState;

const Options meek{{"preemptible", "true"}};
const Options meek_with_notice{{"preemptible", "true"}, {"warn_signal", "USR1@60s"}};
const Options urgent{{"priority", "1"}};

/// How an attempt ends that saves and leaves on its warning.
const Outcome heeded{.how = Exit{.code = 0}, .stopped = StopCause::asked, .warned = true};

TEST(Preemption, OnlyAPreemptibleJobGivesWayAndOnlyToAHigherPriority) {
  World world({.gpus = 2});
  const JobId firm = world.submit();
  const JobId victim = world.submit(meek);
  world.submit();
  world.submit({{"priority", "1"}, {"gpus", "2"}, {"after", "1"}});
  EXPECT_EQ(world.running(), (Jobs{firm, victim}));

  const JobId first = world.submit(urgent);
  EXPECT_EQ(world.running(), (Jobs{firm, first}));
  EXPECT_EQ(world.job(victim).attempts.at(0).preempted_by, first);
  EXPECT_EQ(world.job(victim).retries_used, 0);
  world.exit(first);
  EXPECT_EQ(world.running(), (Jobs{firm, victim}));
}

TEST(Preemption, RoomIsKeptFromTheFirstVictimsEndToTheLastOnes) {
  World world({.gpus = 2});
  const JobId quick = world.submit(meek);
  const JobId slow = world.submit(meek_with_notice);
  const JobId wide = world.submit({{"priority", "1"}, {"gpus", "2"}});
  EXPECT_EQ(world.why(wide), "waits for job 2, which is giving way");
  EXPECT_THAT(world.why(quick), HasSubstr("kept for job 3"));

  world.restart();
  EXPECT_EQ(world.running(), Jobs{slow});
  world.end(slow, heeded);
  EXPECT_EQ(world.running(), Jobs{wide});
  EXPECT_EQ(world.state(slow), waiting);
}

TEST(Preemption, EachOfSeveralLikeJobsGetsAVictimAtOnce) {
  World world({.gpus = 3});
  for (int i = 0; i < 3; ++i) world.submit(meek_with_notice);
  const JobId first = world.submit(urgent);
  const JobId second = world.submit(urgent);
  world.pass(5s);
  EXPECT_EQ(world.why(first), "waits for job 3, which is giving way");
  EXPECT_EQ(world.why(second), "waits for job 2, which is giving way");
  EXPECT_EQ(world.job(JobId{1}).attempts.at(0).preempted_by, std::nullopt);
}

TEST(Preemption, AJobThatEndsBeforeTheOrderReachesItKeepsItsResult) {
  World world;
  const JobId victim = world.submit(meek);
  world.hold(Part::executor);
  world.submit(urgent);
  world.exit(victim);
  EXPECT_EQ(world.state(victim), succeeded);
  EXPECT_EQ(world.job(victim).attempts.at(0).preempted_by, std::nullopt);
}

TEST(Preemption, ACancelInTheMeantimeStands) {
  World world;
  const JobId victim = world.submit(meek_with_notice);
  world.submit(urgent);
  world.cancel(victim);
  EXPECT_EQ(world.state(victim), cancelled);
}

TEST(Preemption, AnOrderThatTheLastDaemonOnlyStoredIsCarriedOut) {
  World world;
  world.submit(meek);
  world.hold(Part::executor);
  const JobId first = world.submit(urgent);
  world.restart();
  world.release(Part::executor);
  EXPECT_EQ(world.running(), Jobs{first});
}

TEST(Preemption, ATrialCostsItsSweepNothingAndKeepsItsBestResult) {
  World world;
  const SweepId sweep = world.submit(sweep_with(1, meek));
  const JobId trial = world.trials(sweep).at(0);
  world.report(trial, 0.2);
  world.exit(world.submit(urgent));
  EXPECT_THAT(world.lessons(), testing::IsEmpty());

  world.exit_with_result(trial, 0.3);
  EXPECT_EQ(world.lessons(), (std::vector<World::Lesson>{{0, 0.2}}));
  EXPECT_EQ(world.sweep(sweep).state, SweepState::finished);
}

}  // namespace
}  // namespace gpuherd::core
