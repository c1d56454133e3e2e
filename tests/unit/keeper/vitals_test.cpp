#include "keeper/memory.hpp"
#include "keeper/pacer.hpp"
#include "keeper/rig.hpp"

namespace gpuherd::keeper {
namespace {

using output::Milestone;
using testing::IsEmpty;

/// Makes the shell hold 40 MB, and for a moment a few times that.
const std::string fill_memory = "held=$(head -c 40000000 /dev/zero | tr '\\0' x);";

class Vitals : public Rig {
 protected:
  void run_script(const std::string& script) {
    start_script(script);
    finish();
  }

  static std::string nni_result() {
    const std::string json = R"({"type": "PERIODICAL", "sequence": 0, "value": "0.5"})";
    return strfmt("echo 'ME{:06}{}' >>jobs/1/1234/.nni/metrics;", json.size() + 1, json);
  }

  void await_count(std::int64_t count) const {
    ASSERT_TRUE(
        eventually([&] { return !all<Milestone>().empty() && all<Milestone>().back().count == count; }));
  }

  const std::string until_go = "until [ -e go ]; do sleep 0.01; done;";
};

TEST_F(Vitals, AMilestoneIsDatedWhenItWasWrittenNotWhenItWasRead) {
  order.paced = true;
  start_script("echo loss=1;" + until_go + "echo loss=2; echo loss=3; : >written; exec sleep 600");
  await_count(1);
  const pid_t keeper = await<Started>().keeper;
  ::kill(keeper, SIGSTOP);
  EXPECT_TRUE(eventually([&] { return read_process(keeper)->stopped; }));
  touch("go");
  await_file("written");
  const Time written_by = wall_now();
  std::this_thread::sleep_for(50ms);
  ::kill(keeper, SIGCONT);
  await_count(3);
  ASSERT_EQ(all<Milestone>().size(), 2U);
  EXPECT_LE(all<Milestone>()[1].at, written_by);
  EXPECT_GT(all<Milestone>()[1].at, all<Milestone>()[0].at);
}

TEST_F(Vitals, NnisIntermediateResultsAreMilestones) {
  order.paced = true;
  order.nni_metrics = ".nni/metrics";
  start_script(nni_result() + until_go + nni_result() + "exec sleep 600");
  await_count(1);
  touch("go");
  await_count(2);
}

TEST_F(Vitals, OnlyAPacedJobHasMilestones) {
  start_script("echo loss=1;" + until_go);
  (void)await<output::Report>();
  touch("go");
  finish();
  EXPECT_THAT(all<Milestone>(), IsEmpty());
}

TEST(MilestoneInterval, GrowsWithTheJobsAge) {
  EXPECT_LE(milestone_interval(2s), 50ms);
  EXPECT_EQ(milestone_interval(10min), 1s);
  EXPECT_EQ(milestone_interval(24h * 7), 2s);
}

TEST_F(Vitals, PagesThatWorkersShareCountOnce) {
  start_script(fill_memory +
               "mkfifo never; for i in 1 2 3 4 5 6 7 8; do read x <never & done; : >ready; wait");
  await_file("ready");
  const std::size_t before = all<Usage>().size();
  ASSERT_TRUE(eventually([&] { return all<Usage>().size() > before + 1; }));
  const Usage usage = all<Usage>().back();
  EXPECT_GT(usage.ram, 35_MiB);
  EXPECT_LT(usage.ram, 200_MiB);
  EXPECT_EQ(usage.busy_processes, 0);
  EXPECT_LT(usage.cores, 0.1);
}

TEST_F(Vitals, AJobThatComputesIsSeenToUseCores) {
  start_script("while :; do :; done");
  const Usage usage = await<Usage>();
  EXPECT_GT(usage.cores, 0);
  EXPECT_LT(usage.cores, 1.2);
  EXPECT_EQ(usage.busy_processes, 1);
}

TEST_F(Vitals, EvenAShortJobHasItsPeakAndItsCpuTime) {
  run_script("dd if=/dev/zero of=/dev/null bs=100M count=1");
  EXPECT_GT(await<Clean>().peak_ram, 95_MiB);
  EXPECT_GT(await<Clean>().cpu_time, Duration::zero());
}

TEST_F(Vitals, ATreePastItsMemoryIsEndedThoughNoOneProcessIs) {
  order.mem_limit = 100_MiB;
  run_script("for i in 1 2 3 4; do dd if=/dev/zero bs=40M count=1 | sleep 600 & done; wait");
  EXPECT_EQ(await<Stopping>().cause, StopCause::memory);
  EXPECT_GT(await<Clean>().peak_ram, order.mem_limit);
  EXPECT_FALSE(await<Clean>().killed_for_ram);
  EXPECT_THAT(marked(), IsEmpty());
}

TEST(KilledForRam, NeedsBothASigkillAndARiseOfTheKernelsCounter) {
  EXPECT_TRUE(killed_for_ram({true, 3, 4}));
  EXPECT_FALSE(killed_for_ram({true, 3, 3}));
  EXPECT_FALSE(killed_for_ram({false, 3, 4}));
  EXPECT_FALSE(killed_for_ram({true, std::nullopt, 4}));
  EXPECT_FALSE(killed_for_ram({true, 3, std::nullopt}));
}

TEST_F(Vitals, TheKernelsCounterIsReadFromEitherFile) {
  EXPECT_TRUE(read_oom_kills(oom_counter_path()).has_value());
  ASSERT_TRUE(write_file(path("memory.events"), "max 9\noom 5\noom_kill 2\noom_group_kill 7\n"));
  EXPECT_EQ(read_oom_kills(path("memory.events")), 2);
  EXPECT_EQ(read_oom_kills(path("absent")), std::nullopt);
}

TEST_F(Vitals, APlainSigkillIsNotBlamedOnMemory) {
  run_script("sleep 0.1; kill -KILL $$");
  EXPECT_EQ(await<Exited>().signal, SIGKILL);
  EXPECT_FALSE(await<Clean>().killed_for_ram);
}

TEST_F(Vitals, AComplaintIsRecordedThoughAWrapperExitsWell) {
  run_script("echo 'RuntimeError: CUDA error: out of memory'; echo all done");
  EXPECT_EQ(await<Clean>().complaint, (output::Complaint{output::Complaint::Kind::gpu_memory,
                                                         "RuntimeError: CUDA error: out of memory"}));
}

TEST_F(Vitals, AResultThroughNniShowsThatTheJobGotOverItsComplaint) {
  order.nni_metrics = ".nni/metrics";
  start_script("echo 'CUDA out of memory'; echo tries=1;" + until_go + nni_result() + "exit 1");
  (void)await<output::Report>();
  touch("go");
  finish();
  EXPECT_EQ(await<Clean>().complaint, std::nullopt);
  EXPECT_TRUE(await<Clean>().met_gpu_oom);
}

}  // namespace
}  // namespace gpuherd::keeper
