#include <csignal>

#include <gmock/gmock.h>

#include "core/world.hpp"

namespace gpuherd::core {
namespace {

using testing::HasSubstr;
using testing::IsEmpty;
using testing::StartsWith;
using Jobs = std::vector<JobId>;
using enum JobState;

const Options auto_vram{{"vram", "auto"}};

Outcome complaining(Complaint::Kind kind, const std::string& line, int code = 1) {
  return {.how = Exit{.code = code},
          .telling_line = line,
          .complaint = Complaint{kind, line},
          .met_gpu_oom = kind == Complaint::Kind::gpu_memory};
}

const Outcome out_of_memory = complaining(Complaint::Kind::gpu_memory, "CUDA out of memory");

/// The end of a job that printed nothing, and whose last allocation failed.
Outcome refused(Bytes held, Bytes wanted, std::optional<Bytes> limit) {
  return {.how = Exit{.code = 1}, .cap = CapRecord{held, 1, CapRecord::Failure{wanted, held, limit, true}}};
}

class Watched : public testing::Test {
 protected:
  explicit Watched(int gpus = 1) : world({.gpus = gpus, .sample_interval = 10s}) {}

  JobId start(const Options& options, Bytes memory, int load = 100) {
    const JobId id = world.submit(options);
    world.allocate(id, memory);
    world.work(id, load);
    world.pass(10s);
    return id;
  }

  /// An `auto` job that is expected to take a little over 4 GiB, and holds that.
  JobId start_with_estimate() {
    world.exit(start(auto_vram, 4_GiB));
    return start(auto_vram, 4_GiB);
  }

  /// "verdict: message", of its latest attempt that has one.
  [[nodiscard]] std::string verdict(JobId id) const {
    std::string said;
    for (const Attempt& attempt : world.job(id).attempts) {
      if (attempt.verdict) said = strfmt("{}: {}", *attempt.verdict, attempt.message);
    }
    return said;
  }

  /// "kind on 0: message", one a line.
  [[nodiscard]] std::string findings(JobId id) const {
    std::string said;
    for (const Finding& finding : world.job(id).findings)
      said += strfmt("{}{} on {}: {}", said.empty() ? "" : "\n", to_string(finding.kind), finding.gpu,
                     finding.message);
    return said;
  }

  World world;
};

class WatchedOnTwoCards : public Watched {
 protected:
  WatchedOnTwoCards() : Watched(2) {}
};

TEST_F(Watched, OutOfMemoryAloneIsTooBigAndIsNotRetried) {
  const JobId job = start({{"retries", "2"}}, 23_GiB);
  world.end(job, out_of_memory);
  EXPECT_EQ(verdict(job),
            "too-big: Out of GPU memory with GPU 0 (24 GiB) to itself. It said: \"CUDA out of memory\". "
            "Make the batch or the model smaller.");
  EXPECT_EQ(world.state(job), failed);
}

TEST_F(Watched, AJobThatMayHaveHadNeighboursWhileNoDaemonWatchedIsNotTooBig) {
  const JobId job = start_with_estimate();
  world.restart();
  world.end(job, out_of_memory);
  EXPECT_THAT(verdict(job), StartsWith("crowded-out: "));
}

TEST_F(Watched, OutOfMemoryInAStatedShareIsOverCap) {
  const JobId job = start({{"vram", "4G"}}, 3_GiB);
  world.end(job, refused(3_GiB, 2_GiB, 4_GiB));
  EXPECT_EQ(verdict(job),
            "over-cap: It needed more than its --vram of 4 GiB on GPU 0. It held 3 GiB and could not get "
            "2 GiB more. A CUDA context counts too. Submit it with a larger --vram, or with none for a whole "
            "card.");
  EXPECT_EQ(world.state(job), failed);
}

TEST_F(Watched, OutOfMemoryBesideANeighbourNamesItAndRunsAgainAlone) {
  const JobId job = start_with_estimate();
  const JobId neighbour = start({{"vram", "16G"}}, 15_GiB);
  world.end(job, out_of_memory);
  EXPECT_EQ(verdict(job),
            "crowded-out: Out of memory on GPU 0 (24 GiB) beside job 3, which held 15 GiB. It said: "
            "\"CUDA out of memory\". It runs again, with room.");
  EXPECT_THAT(world.why(job), HasSubstr("it runs alone, since it was crowded out"));

  world.exit(neighbour);
  world.end(job, out_of_memory);
  EXPECT_EQ(world.job(job).verdict, Verdict::too_big);
}

TEST_F(Watched, ANeighbourThatCameAndWentBetweenReadingsIsStillBlamed) {
  const JobId job = start_with_estimate();
  world.exit(world.submit({{"vram", "16G"}}));
  world.end(job, out_of_memory);
  EXPECT_THAT(verdict(job), StartsWith("crowded-out: Out of memory on GPU 0 (24 GiB) beside job 3"));
}

TEST_F(Watched, AJobThatTheCapRefusedWhileNoSchedulerRanWasCrowdedOut) {
  const JobId job = start_with_estimate();
  const JobId neighbour = start({{"vram", "16G"}}, 15_GiB);
  world.restart([&] {
    world.end(job, refused(7_GiB, 2_GiB, 8_GiB));
    world.exit(neighbour);
  });
  EXPECT_THAT(verdict(job), StartsWith("crowded-out: "));
  EXPECT_EQ(world.running(), Jobs{job});
}

TEST_F(Watched, OutOfMemoryBesideAStrangerNamesItAndWaitsForItToGo) {
  const JobId job = start({{"use_busy_gpus", "true"}}, 8_GiB);
  world.card(0).processes = {stranger(42, 14_GiB)};
  world.end(job, out_of_memory);
  EXPECT_THAT(verdict(job),
              StartsWith("crowded-out: Out of memory on GPU 0 (24 GiB) beside 14 GiB of foreign "
                         "use, led by process 42 (python)."));
  world.pass(1min);
  EXPECT_EQ(world.state(job), waiting);
  world.card(0).processes->clear();
  world.pass(10s);
  EXPECT_EQ(world.state(job), running);
}

TEST_F(Watched, AJobIsCrowdedOutOnlySoOften) {
  world.card(0).processes = {stranger(42, 14_GiB)};
  const JobId job = world.submit({{"use_busy_gpus", "true"}});
  for (int round = 0; round < 10 && world.state(job) == running; ++round) {
    world.end(job, out_of_memory);
    world.pass(patience + 10s);
  }
  EXPECT_EQ(world.job(job).verdict, Verdict::crowded_out);
  EXPECT_EQ(world.job(job).attempt(), 4);
  EXPECT_THAT(world.job(job).message, testing::EndsWith("`gpuherd retry 1` runs it again."));

  const JobId once = world.submit({{"use_busy_gpus", "true"}, {"retries", "0"}});
  world.end(once, out_of_memory);
  EXPECT_EQ(world.job(once).verdict, Verdict::crowded_out);
}

TEST_F(Watched, AJobWithinItsStatedShareIsCrowdedOutByAStranger) {
  const JobId job = start({{"vram", "8G"}}, 2_GiB);
  world.card(0).processes = {stranger(42, 21_GiB)};
  world.end(job, refused(2_GiB, 2_GiB, std::nullopt));
  EXPECT_THAT(verdict(job),
              StartsWith("crowded-out: Out of memory on GPU 0 (24 GiB) beside 21 GiB of foreign"));
}

TEST_F(WatchedOnTwoCards, OutOfMemoryOnASmallCardMovesToALargerOne) {
  world.card(1) = empty_card(1, 12_GiB);
  const JobId holder = world.submit();
  const JobId job = start({}, 11_GiB);
  world.end(job, out_of_memory);
  EXPECT_THAT(verdict(job), StartsWith("crowded-out: Out of memory with GPU 1 (12 GiB) to itself, which is "
                                       "not the largest card here."));
  EXPECT_THAT(world.why(job), HasSubstr("GPU 1 has 12 GiB, in which it ran out of memory"));
  world.exit(holder);
  EXPECT_EQ(world.cards_of(job), std::vector{0});
}

TEST_F(WatchedOnTwoCards, AJobThatNeedsBothCardsIsTooBigIfTheSmallerIsTooSmall) {
  world.card(1) = empty_card(1, 12_GiB);
  const JobId job = start({{"gpus", "2"}}, 11_GiB);
  world.end(job, out_of_memory);
  EXPECT_THAT(verdict(job), StartsWith("too-big:"));
  EXPECT_EQ(world.state(job), failed);
}

TEST_F(Watched, ACrowdedOutTrialCostsItsSweepNothing) {
  const SweepId sweep = world.submit(sweep_with(1, auto_vram));
  world.card(0).processes = {stranger(42, 5_GiB)};
  world.end(JobId{1}, out_of_memory);
  world.card(0).processes->clear();
  world.pass(10s);
  world.exit_with_result(JobId{1}, 0.5);
  EXPECT_EQ(world.lessons(), (std::vector<World::Lesson>{{0, 0.5}}));
  EXPECT_EQ(world.sweep(sweep).state, SweepState::finished);
}

TEST_F(Watched, OutOfMemoryBehindStatusZeroCountsOnlyWithoutAResult) {
  const Outcome hidden = complaining(Complaint::Kind::gpu_memory, "CUDA out of memory", 0);
  world.submit(sweep_with(2));
  world.end(JobId{1}, hidden);
  EXPECT_EQ(world.job(JobId{1}).verdict, Verdict::too_big);
  world.report(JobId{2}, 0.5);
  world.end(JobId{2}, hidden);
  EXPECT_EQ(world.state(JobId{2}), succeeded);
}

TEST_F(Watched, RunningOutOfRamIsHostOom) {
  const JobId killed = world.submit();
  world.end(killed, {.how = Exit{.signal = SIGKILL}, .killed_for_ram = true, .peak_ram = 60_GiB});
  EXPECT_THAT(verdict(killed),
              StartsWith("host-oom: The kernel killed it for want of RAM, not of GPU memory. "
                         "It held up to 60 GiB."));
  const JobId limited = world.submit({{"mem", "2G"}});
  world.end(limited, {.how = Exit{.signal = SIGTERM}, .stopped = StopCause::memory});
  EXPECT_THAT(verdict(limited), StartsWith("host-oom: It took more RAM than its --mem of 2 GiB"));
}

TEST_F(Watched, ALookAlikeIsAnErrorWithAHint) {
  const auto said = [&](Complaint::Kind kind, Bytes held) {
    const JobId job = start({}, held);
    world.end(job, complaining(kind, "Failed"));
    return verdict(job);
  };
  const auto is_error_with = [](const char* hint) {
    return testing::AllOf(StartsWith("error: "), HasSubstr(hint));
  };
  using enum Complaint::Kind;
  EXPECT_THAT(said(host_memory, 23_GiB), is_error_with("That is the host's RAM"));
  EXPECT_THAT(said(shared_memory, 23_GiB), is_error_with("That is /dev/shm"));
  EXPECT_THAT(said(wrong_device, 1_GiB), is_error_with("A job's first card is always number 0"));
  EXPECT_THAT(said(perhaps_gpu_memory, 1_GiB), StartsWith("error: "));
  EXPECT_THAT(said(perhaps_gpu_memory, 23_GiB), StartsWith("too-big: "));
}

TEST_F(Watched, AnOverrunIsAFindingUntilItCutsIntoANeighboursShare) {
  const JobId neighbour = start({{"vram", "12G"}}, 2_GiB);
  const JobId job = start({{"vram", "4G"}}, 10_GiB);
  EXPECT_THAT(findings(job), StartsWith("overrun on 0: It holds 10 GiB on GPU 0, past its --vram of 4 GiB."));
  EXPECT_EQ(world.state(job), running);

  world.allocate(job, 13_GiB);
  world.pass(10s);
  EXPECT_EQ(
      verdict(job),
      "over-cap: It held 13 GiB on GPU 0, past its --vram of 4 GiB and into what was reserved for job 1, "
      "so it was ended. Submit it with a larger --vram.");
  EXPECT_EQ(world.running(), Jobs{neighbour});
}

TEST_F(Watched, AnIdleTimeoutEndsOnlyAJobThatDoesNoGpuWorkAtAll) {
  const JobId job = start({{"idle_timeout", "2m"}}, 4_GiB, 1);
  world.pass(5min);
  world.work(job, 0);
  world.pass(110s);
  EXPECT_EQ(world.state(job), running);
  world.pass(10s);
  EXPECT_THAT(verdict(job), StartsWith("timeout: It did no GPU work for 2m, its --idle-timeout"));
}

TEST_F(Watched, WhatAStalledDriverHidIsNotTakenForIdleness) {
  const JobId job = start({{"idle_timeout", "2m"}}, 4_GiB, 0);
  world.pass(20s);
  world.stall_driver();
  world.pass(1h);
  world.release(World::Part::driver);
  world.pass(1min);
  EXPECT_EQ(world.state(job), running);
  EXPECT_THAT(findings(job), IsEmpty());
}

TEST_F(WatchedOnTwoCards, AProcessOnAnotherCardIsAStray) {
  const JobId job = start({{"gpu_ids", "1"}}, 4_GiB);
  world.card(0).processes = {{.pid = 77, .memory = 80_MiB, .name = "decoder", .job = job}};
  world.pass(30s);
  EXPECT_THAT(
      findings(job),
      StartsWith("stray on 0: It was given GPU 1, but its process 77 (decoder) holds 80 MiB on GPU 0."));
  EXPECT_THAT(findings(job), HasSubstr("--fence"));
  EXPECT_EQ(world.job(job).findings.size(), 1);
}

TEST_F(WatchedOnTwoCards, MemoryHeldAtUnderTwoPercentIsIdleAndTheCauseIsNamed) {
  const JobId working = start({}, 4_GiB, 2);
  const JobId job = start({}, 4_GiB, 1);
  world.use_host(job, {.cores = 6, .busy_processes = 6});
  world.pass(9min);
  EXPECT_THAT(findings(job), IsEmpty());
  world.pass(1min);
  EXPECT_THAT(findings(job),
              StartsWith("idle on 1: It holds 4 GiB on GPU 1, at a mean utilisation of 1.0% over "
                         "10m. Meanwhile 6 of its processes are busy on the CPU"));
  EXPECT_THAT(findings(job), HasSubstr("Give it more workers"));
  EXPECT_THAT(findings(working), IsEmpty());
}

TEST_F(Watched, WorkersThatACrowdedHostStarvesAreStillTheCauseOfIdling) {
  const JobId job = start({}, 4_GiB, 1);
  world.use_host(job, {.cores = 0.3, .busy_processes = 6});
  world.pass(10min);
  EXPECT_THAT(findings(job), HasSubstr("6 of its processes are busy on the CPU"));
  EXPECT_THAT(findings(job), HasSubstr("The host is crowded and gives it only 0.3 cores"));
}

TEST_F(Watched, ACardThatIsNeverOpenedIsUnused) {
  const JobId slow = world.submit();
  world.pass(9min);
  EXPECT_THAT(findings(slow), IsEmpty());
  world.pass(1min);
  EXPECT_THAT(findings(slow), StartsWith("unused on 0: It was given GPU 0, but none of 60 readings"));
  world.exit(slow);

  const JobId quick = world.submit();
  world.pass(30s);
  world.exit(quick);
  EXPECT_THAT(findings(quick),
              HasSubstr("before its end showed that card open. It probably runs on the CPU"));

  const JobId too_quick_to_tell = world.submit();
  world.pass(10s);
  world.exit(too_quick_to_tell);
  EXPECT_THAT(findings(too_quick_to_tell), IsEmpty());
}

TEST_F(Watched, CarryingOnAfterRunningOutBesideANeighbourIsSqueezed) {
  const JobId job = start_with_estimate();
  start({{"vram", "16G"}}, 15_GiB);
  world.end(job, {.how = Exit{.code = 0}, .met_gpu_oom = true});
  EXPECT_EQ(world.state(job), succeeded);
  EXPECT_THAT(findings(job),
              StartsWith("squeezed on 0: It ran out of memory on GPU 0 beside job 3 and carried on"));
}

TEST_F(Watched, WhereNoProcessIsListedNoJobIsAccused) {
  world.card(0).processes.reset();
  const Jobs jobs{start({{"vram", "12G"}}, 2_GiB, 0), start({{"vram", "4G"}}, 14_GiB, 0)};
  world.pass(15min);
  EXPECT_EQ(world.running(), jobs);
  for (const JobId id : jobs) EXPECT_THAT(findings(id), IsEmpty());
}

TEST_F(Watched, WhereNoProcessIsListedAJobAloneIsMeasuredByTheCardsRise) {
  world.card(0).processes.reset();
  world.exit(start(auto_vram, 4_GiB));
  EXPECT_EQ(world.remembered<Footprint>().at(0).vram, 4_GiB);
}

}  // namespace
}  // namespace gpuherd::core
