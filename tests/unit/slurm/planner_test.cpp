#include "slurm/planner.hpp"

#include <gmock/gmock.h>

namespace gpuherd::slurm {
namespace {

using core::JobId;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;
using End = core::SlurmEnd::State;

/// A planner, and a controller that answers at once.
class Planning : public testing::Test {
 protected:
  void pass(Duration time) {
    for (const Instant end = now + time; now < end; now += 250ms) {
      for (const Step& step : planner.plan(now)) carry_out(step);
    }
  }

  void carry_out(const Step& step) {
    steps.push_back(step);
    if (const auto* call = std::get_if<step::Sbatch>(&step)) {
      const auto number = static_cast<JobNumber>(all<step::Sbatch>().size());
      if (!loses_submissions) queue[number] = {call->token, "PENDING"};
      planner.on_sbatch(call->token, loses_submissions ? Reply{} : Reply{0, std::to_string(number)}, now);
    } else if (std::holds_alternative<step::Squeue>(step)) {
      std::string output;
      for (const auto& [number, job] : queue)
        output += strfmt("{}|{}|{}|None\n", number, job.first, job.second);
      planner.roster().listed(is_down ? Reply{1, "", "Unable to contact"} : Reply{0, output}, now);
    } else if (std::holds_alternative<step::Sacct>(step)) {
      planner.roster().accounted({1, "", "Slurm accounting storage is disabled"}, now);
    } else if (const auto* cancel = std::get_if<step::Scancel>(&step)) {
      for (const JobNumber number : cancel->numbers) queue[number].second = "CANCELLED";
      planner.on_scancel();
    }
  }

  template <typename Kind>
  std::vector<Kind> all() const {
    std::vector<Kind> found;
    for (const Step& step : steps) {
      if (const auto* it = std::get_if<Kind>(&step)) found.push_back(*it);
    }
    return found;
  }

  void post(int job) { planner.posted(JobId{job}, strfmt("m{}", job), false, {}); }

  void run(int job) {
    post(job);
    pass(1s);
    queue[job].second = "RUNNING";
    planner.taken(JobId{job}, job, now);
  }

  Planner planner{"home", 10s, 1};
  Instant now{1h};
  Steps steps;
  std::map<JobNumber, std::pair<std::string, std::string>> queue;  ///< Each job's comment and state.
  bool is_down = false;
  bool loses_submissions = false;
};

TEST_F(Planning, PollsRarelyWhileNothingChangesAndNeverWithNoWork) {
  run(1);
  pass(10min);
  EXPECT_THAT(all<step::Squeue>(), SizeIs(testing::AllOf(testing::Ge(10U), testing::Le(15U))));

  planner.finished(JobId{1});
  planner.forget(JobId{1});
  steps.clear();
  pass(10min);
  EXPECT_THAT(all<step::Squeue>(), IsEmpty());
  EXPECT_TRUE(planner.idle());
}

TEST_F(Planning, AControllerThatIsDownEndsNoJob) {
  run(1);
  is_down = true;
  pass(1h);
  EXPECT_THAT(all<step::Settle>(), IsEmpty());
  EXPECT_EQ(planner.roster().trouble(), "Unable to contact");
}

TEST_F(Planning, WaitsForALaggingRecordAndAsksNoAccountsThatAreOff) {
  run(1);
  run(2);
  queue.erase(1);
  pass(record_patience);
  EXPECT_THAT(all<step::Settle>(), IsEmpty());
  queue.erase(2);
  pass(2min);
  ASSERT_FALSE(all<step::Settle>().empty());
  EXPECT_EQ(all<step::Settle>().front().end.state, End::unknown);
  EXPECT_THAT(all<step::Sacct>(), SizeIs(1));
}

TEST_F(Planning, ALostSubmissionIsNotRepeatedUntilTheControllerSaysThatItHasNone) {
  is_down = loses_submissions = true;
  post(1);
  pass(10min);
  EXPECT_THAT(all<step::Sbatch>(), SizeIs(1));
  is_down = loses_submissions = false;
  pass(1min);
  ASSERT_THAT(all<step::Sbatch>(), SizeIs(2));

  queue[9] = {all<step::Sbatch>().front().token, "PENDING"};
  pass(2min);
  ASSERT_THAT(all<step::Scancel>(), SizeIs(1));
  EXPECT_THAT(all<step::Scancel>().front().numbers, ElementsAre(9));
}

TEST_F(Planning, AnEarlierDaemonsNumberIsNotCancelledOnceItIsAnotherJobs) {
  post(1);
  const std::string token = planner.roster().token_for("m1", 1000);
  planner.roster().submitting(token, now);
  planner.on_sbatch(token, {.output = "5"}, now);
  queue[5] = {"other.m1.3e8", "PENDING"};
  planner.recalled(JobId{1}, now);
  pass(10s);
  EXPECT_THAT(all<step::Scancel>(), IsEmpty());
  EXPECT_THAT(all<step::Answer>(), SizeIs(1));
}

TEST_F(Planning, ANodeThatHeedsNoStopLosesItsAllocation) {
  run(1);
  planner.stopping(JobId{1}, now);
  pass(30s);
  EXPECT_THAT(all<step::Scancel>(), IsEmpty());
  pass(30s);
  EXPECT_THAT(all<step::Scancel>(), SizeIs(1));
}

TEST_F(Planning, APoolReplacesAnAllocationThatLeavesWhileThereIsWork) {
  for (int job = 1; job <= 5; ++job) planner.posted(JobId{job}, "pool", true, 2);
  pass(1min);
  EXPECT_THAT(all<step::Sbatch>(), SizeIs(2));
  planner.departed(1);
  pass(1s);
  EXPECT_THAT(all<step::Sbatch>(), SizeIs(3));
}

}  // namespace
}  // namespace gpuherd::slurm
