#include "core/scheduler.hpp"

#include <gmock/gmock.h>

#include "core/world.hpp"

namespace gpuherd::core {
namespace {

using testing::HasSubstr;
using Jobs = std::vector<JobId>;
using Part = World::Part;
using enum JobState;

const Options no_gpu{{"gpus", "0"}};

Options after(JobId earlier) { return {{"gpus", "0"}, {"after", to_string(earlier)}}; }

TEST(Scheduler, JobsTakeACardInTurn) {
  World world;
  const JobId first = world.submit();
  const JobId second = world.submit({{"vram", "6G"}});
  EXPECT_EQ(world.why(second), "needs 6 GiB; GPU 0 is held by job 1");

  world.pass(3s);
  world.exit(first);
  EXPECT_EQ(world.state(first), succeeded);
  EXPECT_EQ(*world.job(first).ended_at - world.job(first).attempts.at(0).started_at, 3s);
  EXPECT_EQ(world.scheduler().job(first), nullptr);
  EXPECT_EQ(world.running(), Jobs{second});
}

TEST(Scheduler, NothingWakesWithoutAJobToWatch) {
  World world;
  const JobId job = world.submit();
  const int before = world.readings();
  world.pass(5s);
  EXPECT_EQ(world.readings(), before + 5);

  world.exit(job);
  EXPECT_EQ(world.scheduler().next_wake(), std::nullopt);
  const JobId on_cpu = world.submit(no_gpu);
  world.pause(world.submit({{"gpus", "1"}, {"cpus", "8"}}));
  world.exit(on_cpu);
  EXPECT_EQ(world.scheduler().next_wake(), std::nullopt);

  World without_driver({.gpus = 0});
  without_driver.submit();
  EXPECT_EQ(without_driver.scheduler().next_wake(), std::nullopt);
}

TEST(Scheduler, AGpuJobStartsOnlyOnAFreshReading) {
  World world;
  world.card(0).processes = {stranger(42, 20_GiB)};
  const JobId job = world.submit();
  EXPECT_THAT(world.why(job), HasSubstr("GPU 0 is busy with process 42"));

  world.card(0).processes->clear();
  world.pass(1s);
  EXPECT_EQ(world.state(job), running);
}

TEST(Scheduler, AReadingBegunBeforeAJobEndedStartsNothingOnItsCard) {
  World world;
  const JobId first = world.submit();
  const JobId second = world.submit();
  world.hold(Part::driver);
  world.pass(1s);
  world.exit(first);
  world.card(0).processes = {stranger(42, 20_GiB)};
  world.release(Part::driver);
  EXPECT_EQ(world.state(second), waiting);
}

TEST(Scheduler, AStalledDriverHoldsUpOnlyGpuJobsAndItsLateAnswerIsNotTrusted) {
  World world;
  world.stall_driver();
  const int before = world.readings();
  const JobId job = world.submit();
  EXPECT_EQ(world.state(world.submit(no_gpu)), running);
  world.pass(1h);
  EXPECT_THAT(world.why(job), HasSubstr("the GPU driver has stopped answering"));
  EXPECT_EQ(world.readings(), before);

  world.card(0).processes = {stranger(42, 20_GiB)};
  world.release(Part::driver);
  EXPECT_THAT(world.why(job), HasSubstr("is busy"));
}

TEST(Scheduler, RemembersAJobsPeakAndCountsItsOverrun) {
  World world;
  const JobId job = world.submit({{"vram", "4G"}});
  world.allocate(job, 20_GiB);
  world.pass(1s);
  const JobId next = world.submit({{"vram", "8G"}});
  EXPECT_EQ(world.why(next), "needs 8 GiB; GPU 0 has 4 GiB free beside job 1");

  world.allocate(job, 2_GiB);
  world.pass(1s);
  world.exit(job);
  EXPECT_EQ(world.job(job).attempts.at(0).peak_vram, 20_GiB);
  EXPECT_EQ(world.state(next), running);
}

TEST(Scheduler, AStreamOfSmallJobsCannotStarveALargeOne) {
  World world;
  JobId small = world.submit({{"vram", "4G"}});
  const JobId large = world.submit();
  int minutes = 0;
  for (; world.state(large) == waiting && minutes < 20; ++minutes) {
    world.pass(1min);
    world.exit(std::exchange(small, world.submit({{"vram", "4G"}})));
  }
  EXPECT_EQ(minutes, 10);
  EXPECT_EQ(world.running(), Jobs{large});
}

TEST(Scheduler, AFailureIsJudgedAfterALookAtItsCard) {
  World world({.gpus = 2});
  const JobId job = world.submit();
  world.card(0).fault = "it has fallen off the bus";
  world.exit(job, 1);
  EXPECT_EQ(world.job(job).verdict, Verdict::gpu_fault);

  const JobId next = world.submit();
  EXPECT_EQ(world.cards_of(next), std::vector{1});
  world.exit(next, 1);
  EXPECT_EQ(world.job(next).verdict, Verdict::error);
  EXPECT_EQ(world.job(next).attempts.at(0).exit_code, 1);
}

TEST(Scheduler, AVerdictDoesNotWaitForAStalledDriver) {
  World world;
  const JobId job = world.submit();
  world.hold(Part::driver);
  world.exit(job, 1);
  world.stall_driver();
  EXPECT_EQ(world.job(job).verdict, Verdict::error);
}

TEST(Scheduler, AfterWaitsForEveryEarlierJob) {
  World world;
  const JobId done = world.submit(no_gpu);
  world.exit(done);
  const JobId first = world.submit(no_gpu);
  const JobId second = world.submit(no_gpu);
  const JobId last = world.submit({{"after", "1,2,3"}});
  EXPECT_EQ(world.why(last), "waits for jobs 2 and 3");
  world.exit(second);
  EXPECT_EQ(world.why(last), "waits for job 2");
  world.exit(first);
  EXPECT_EQ(world.running(), Jobs{last});
}

TEST(Scheduler, AFailureCancelsTheChainBehindIt) {
  World world;
  const JobId first = world.submit(no_gpu);
  const JobId second = world.submit(after(first));
  const JobId third = world.submit(after(second));
  world.exit(first, 1);
  EXPECT_EQ(world.job(second).message, "Cancelled, because job 1, which it waited for, ended as failed.");
  EXPECT_EQ(world.state(third), cancelled);
  EXPECT_EQ(world.state(world.submit(after(first))), cancelled);
}

TEST(Scheduler, APausedJobIsPassedAndKeepsItsPlace) {
  World world;
  const Jobs jobs{world.submit(), world.submit(), world.submit(), world.submit()};
  world.pause(jobs[1]);
  EXPECT_THAT(world.why(jobs[1]), HasSubstr("is paused"));
  world.exit(jobs[0]);
  world.resume(jobs[1]);
  world.exit(jobs[2]);
  EXPECT_EQ(world.running(), Jobs{jobs[1]});
}

TEST(Scheduler, SetChangesAWaitingJobOnly) {
  World world;
  const Jobs jobs{world.submit({{"vram", "20G"}}), world.submit(), world.submit(), world.submit()};
  world.set(jobs[0], {{"vram", "1G"}});
  EXPECT_EQ(world.job(jobs[0]).request->needs.vram.size, 20_GiB);
  world.set(jobs[1], {{"vram", "4G"}});
  world.set(jobs[3], {{"priority", "1"}});
  world.exit(jobs[0]);
  world.exit(jobs[1]);
  EXPECT_EQ(world.running(), Jobs{jobs[3]});
}

TEST(Scheduler, SetReplacesWhatAJobWaitsFor) {
  World world;
  const JobId first = world.submit(no_gpu);
  const JobId second = world.submit(no_gpu);
  const JobId last = world.submit(after(first));
  world.set(last, after(second));
  world.exit(first, 1);
  world.exit(second);
  EXPECT_EQ(world.running(), Jobs{last});
}

TEST(Scheduler, RetriesAsOftenAsAskedBeforeDependentsHearOfIt) {
  World world;
  const JobId job = world.submit({{"retries", "2"}});
  const JobId dependent = world.submit(after(job));
  world.exit(job, 1);
  world.exit(job, 2);
  EXPECT_EQ(world.state(dependent), waiting);
  world.exit(job, 3);
  EXPECT_EQ(world.state(job), failed);
  EXPECT_EQ(world.job(job).attempts.at(1).exit_code, 2);
  EXPECT_EQ(world.state(dependent), cancelled);

  world.retry(job);
  world.exit(job);
  EXPECT_EQ(world.state(job), succeeded);
  EXPECT_EQ(world.job(job).attempt(), 4);
}

TEST(Scheduler, ARetryWaitsUntilTheLastAttemptIsOnDisk) {
  World world;
  const JobId job = world.submit({{"retries", "1"}});
  world.hold(Part::store);
  world.exit(job, 1);
  EXPECT_EQ(world.running(), Jobs{});
  world.release(Part::store);
  EXPECT_EQ(world.running(), Jobs{job});
}

TEST(Scheduler, ACancelledJobHoldsItsCardUntilItsProcessesAreGone) {
  World world;
  const Jobs jobs{world.submit({{"retries", "3"}}), world.submit(), world.submit()};
  world.hold(Part::executor);
  world.cancel(jobs[0]);
  world.cancel(jobs[1]);
  EXPECT_EQ(world.state(jobs[0]), running);
  EXPECT_EQ(world.state(jobs[1]), cancelled);
  world.release(Part::executor);
  EXPECT_EQ(world.state(jobs[0]), cancelled);
  EXPECT_EQ(world.running(), Jobs{jobs[2]});
}

TEST(Scheduler, AJobThatFailsAsItIsCancelledIsNotRetried) {
  World world;
  const JobId job = world.submit({{"retries", "3"}});
  world.hold(Part::executor);
  world.cancel(job);
  world.exit(job, 1);
  EXPECT_EQ(world.state(job), failed);
}

TEST(Scheduler, LateEventsAreHarmless) {
  World world;
  const JobId job = world.submit();
  world.exit(job);
  const SweepId gone{9};
  for (const Event& late :
       std::vector<Event>{event::Ended{job, {.how = Lost::reboot}}, event::Reported{job}, event::Retired{job},
                          event::Progressed{job}, event::Measured{job}, event::Noted{job}, event::Recalled{},
                          event::Interrupt{job}, event::PauseJob{job, true}, event::AmendJob{job},
                          event::Proposed{gone, "{}"}, event::NothingForNow{gone}, event::Exhausted{gone},
                          event::TunerFailed{gone}, event::CancelSweep{gone}, event::PauseSweep{gone, true},
                          event::AmendSweep{gone}})
    world.happen(late);
  EXPECT_EQ(world.state(job), succeeded);
  EXPECT_TRUE(world.scheduler().jobs().empty());
}

TEST(Scheduler, NothingStartsWhileTheStoreCannotWrite) {
  World world;
  world.happen(event::StorageChanged{"the disk is full"});
  const JobId job = world.submit(no_gpu);
  EXPECT_EQ(world.why(job), "cannot start: the disk is full");
  world.happen(event::StorageChanged{});
  EXPECT_EQ(world.state(job), running);
}

TEST(Scheduler, AnAdoptedJobIsSavedAndHoldsItsCardAndAnUnfinishedCancelIsRepeated) {
  Job adopted{.id = JobId{1}, .request = request_with({{"gpus", "1"}}), .interruption = Interruption{}};
  const Job queued{.id = JobId{2}, .request = adopted.request};
  begin_attempt(adopted, {{"GPU-a", 0, 24_GiB, true}}, Time());

  Scheduler scheduler({.last_job = queued.id});
  const Effects effects = scheduler.handle(event::Admitted{.jobs = {adopted, queued}}, {});
  ASSERT_EQ(effects.size(), 2);
  EXPECT_EQ(std::get<effect::SaveJob>(effects[0]).job.id, adopted.id);
  EXPECT_EQ(std::get<effect::Stop>(effects[1]).job, adopted.id);
  for (const Event& event :
       std::vector<Event>{event::Tick{}, event::Read{{{DriverState::ok}, {empty_card(0)}}}, event::Tick{}})
    (void)scheduler.handle(event, {});
  EXPECT_EQ(message_of(scheduler.wait_of(queued.id)), "needs a whole GPU; GPU 0 is held by job 1");
  EXPECT_EQ(scheduler.new_job_id(), JobId{3});
}

TEST(ExecutorSeam, ARefusedStartIsNoAttemptAndCostsNoRetry) {
  World world;
  world.refuse_next_start({});
  const JobId job = world.submit();
  EXPECT_EQ(world.running(), Jobs{job});
  EXPECT_EQ(world.job(job).attempt(), 1);
  EXPECT_EQ(world.job(job).retries_used, 0);
}

TEST(ExecutorSeam, AnObstacleHoldsEveryJobForAMoment) {
  World world;
  world.refuse_next_start({"the disk is full"});
  const Jobs jobs{world.submit(no_gpu), world.submit(no_gpu)};
  EXPECT_EQ(world.why(jobs[1]), "cannot start: the disk is full");
  world.pass(1s);
  EXPECT_EQ(world.running(), jobs);
}

TEST(ExecutorSeam, ACancelThatCrossesARefusalStands) {
  World world;
  world.hold(Part::executor);
  world.refuse_next_start({});
  const JobId job = world.submit();
  world.cancel(job);
  world.release(Part::executor);
  EXPECT_EQ(world.state(job), cancelled);
  EXPECT_EQ(world.job(job).attempt(), 0);
}

}  // namespace
}  // namespace gpuherd::core
