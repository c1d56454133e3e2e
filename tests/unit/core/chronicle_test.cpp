#include "core/chronicle.hpp"

#include <gmock/gmock.h>

#include "core/audience.hpp"

namespace gpuherd::core {
namespace {

using enum News;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

class Chronicled : public testing::Test {
 protected:
  std::vector<JobNews> in_state(JobState state) {
    if (state == JobState::running && job.state == JobState::waiting) begin_attempt(job, {}, {});
    job.state = state;
    return chronicle.note(job);
  }

  Chronicle chronicle;
  Job job{.id = JobId{7}, .command = {"python", "train.py"}};
};

TEST_F(Chronicled, EachStepOfAJobIsToldOnce) {
  EXPECT_THAT(in_state(JobState::waiting), IsEmpty());
  EXPECT_THAT(in_state(JobState::running), ElementsAre(JobNews{job_started}));
  EXPECT_THAT(in_state(JobState::running), IsEmpty());
  job.findings.emplace_back();
  EXPECT_THAT(in_state(JobState::waiting), ElementsAre(JobNews{job_finding, 0}, JobNews{job_requeued}));
  EXPECT_THAT(in_state(JobState::waiting), IsEmpty());
  EXPECT_THAT(in_state(JobState::running), ElementsAre(JobNews{job_started}));
  job.findings.emplace_back();
  EXPECT_THAT(in_state(JobState::failed), ElementsAre(JobNews{job_finding, 1}, JobNews{job_ended}));
}

TEST_F(Chronicled, AStartThatIsTakenBackIsNeitherAFailureNorASecondStart) {
  in_state(JobState::running);
  job.attempts.pop_back();
  EXPECT_THAT(in_state(JobState::waiting), IsEmpty());
  EXPECT_THAT(in_state(JobState::running), IsEmpty());
  EXPECT_THAT(in_state(JobState::waiting), ElementsAre(JobNews{job_requeued}));
}

TEST_F(Chronicled, OfAnAdoptedJobOnlyWhatFollowsIsNews) {
  begin_attempt(job, {}, {});
  job.findings.emplace_back();
  chronicle.resume(job);
  EXPECT_THAT(in_state(JobState::running), IsEmpty());
  EXPECT_THAT(in_state(JobState::waiting), ElementsAre(JobNews{job_requeued}));
}

TEST_F(Chronicled, ARetriedJobStartsAfresh) {
  job.findings.emplace_back();
  in_state(JobState::running);
  in_state(JobState::failed);
  reopen(job);
  chronicle.resume(job);
  EXPECT_THAT(in_state(JobState::waiting), IsEmpty());
  job.findings.emplace_back();
  EXPECT_THAT(in_state(JobState::running), ElementsAre(JobNews{job_started}, JobNews{job_finding, 0}));
}

TEST_F(Chronicled, ATrialIsSubmittedWhenItIsDrawn) {
  job.trial.emplace();
  EXPECT_THAT(in_state(JobState::waiting), ElementsAre(JobNews{job_submitted}));
  EXPECT_THAT(in_state(JobState::waiting), IsEmpty());
  chronicle = {};
  chronicle.resume(job);
  EXPECT_THAT(in_state(JobState::cancelled), ElementsAre(JobNews{job_ended}));
}

TEST_F(Chronicled, ASweepIsNewsWhenItsStateChanges) {
  Sweep sweep{.id = SweepId{1}};
  const auto becomes = [&](SweepState state) { return sweep.state = state, chronicle.note(sweep); };
  EXPECT_EQ(becomes(SweepState::running), sweep_started);
  sweep.drawn = 3;
  EXPECT_EQ(becomes(SweepState::running), std::nullopt);
  EXPECT_EQ(becomes(SweepState::paused), sweep_paused);
  EXPECT_EQ(becomes(SweepState::running), sweep_resumed);
  EXPECT_EQ(becomes(SweepState::cancelled), sweep_ended);
  EXPECT_EQ(becomes(SweepState::running), sweep_resumed);
  chronicle = {};
  chronicle.resume(sweep);
  EXPECT_EQ(becomes(SweepState::running), std::nullopt);
}

TEST_F(Chronicled, ACardIsNewsWhenItFailsOrRecoversAfterItsFirstReading) {
  const CardReading failed{.fault = "GPU is lost"};
  EXPECT_EQ(chronicle.note(failed), std::nullopt);
  EXPECT_EQ(chronicle.note(CardReading{}), gpu_recovered);
  EXPECT_EQ(chronicle.note(failed), gpu_failed);
  EXPECT_EQ(chronicle.note(failed), std::nullopt);
}

TEST_F(Chronicled, ASummaryIsOneShortPrintableLine) {
  job.state = JobState::failed;
  job.verdict = Verdict::too_big;
  job.message = "Out of\nmemory\x1b[2J";
  EXPECT_THAT(summary_of({job_ended}, job),
              testing::MatchesRegex("Job 7 .train.py. failed .too-big.: [ -~]+"));
  job.message = std::string(100'000, 'x');
  EXPECT_LT(summary_of({job_ended}, job).size(), 500U);
}

TEST(NewsKinds, AreNamedSinglyOrByTheirSubject) {
  NewsKinds kinds;
  ASSERT_TRUE(kinds.add("job.ended, gpu"));
  EXPECT_EQ(kinds, (NewsKinds{job_ended, gpu_failed, gpu_recovered}));
  EXPECT_THAT(kinds.add("job.endde").error().message, HasSubstr("did you mean job.ended?"));
  EXPECT_FALSE(kinds.add(""));
}

TEST(NotifyRule, ASweepSpeaksForItsTrialsButForTheirFirstFindingOfAKind) {
  const auto of_trial = [](News kind, std::optional<Finding::Kind> finding = {}) {
    return Headline{kind, JobId{7}, SweepId{1}, finding};
  };
  const NewsKinds kinds{job_ended, job_finding, sweep_ended};
  NotifyRule rule(kinds, /*every_trial=*/false);
  EXPECT_TRUE(rule.admits({job_ended, JobId{6}}));
  EXPECT_FALSE(rule.admits({job_started, JobId{6}}));
  EXPECT_FALSE(rule.admits(of_trial(job_ended)));
  EXPECT_TRUE(rule.admits(of_trial(job_finding, Finding::Kind::idle)));
  EXPECT_FALSE(rule.admits(of_trial(job_finding, Finding::Kind::idle)));
  EXPECT_TRUE(rule.admits(of_trial(job_finding, Finding::Kind::stray)));
  EXPECT_TRUE(rule.admits({.kind = sweep_ended, .sweep = SweepId{1}}));
  EXPECT_TRUE(NotifyRule(kinds, /*every_trial=*/true).admits(of_trial(job_ended)));
}

}  // namespace
}  // namespace gpuherd::core
