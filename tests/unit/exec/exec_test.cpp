#include <cstdlib>

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "exec/history.hpp"
#include "exec/orders.hpp"
#include "exec/script.hpp"
#include "store/scratch_folder.hpp"

namespace gpuherd::exec {
namespace {

using core::Lost;
using keeper::Clean;
using keeper::Exited;
using keeper::Placed;
using keeper::Stopping;
using output::Report;
using testing::HasSubstr;
using Entries = std::vector<keeper::Entry>;
using Strings = std::vector<std::string>;

const keeper::Started started{Time(1s), 77};

History history_of(const Entries& entries) {
  History history({.name = "acc", .maximize = true});
  history.add(Placed{});
  for (const keeper::Entry& entry : entries) history.add(entry);
  return history;
}

std::string ending(const Entries& entries, Lost silence = Lost::keeper_killed) {
  return match(
      history_of(entries).outcome(silence, Time()).how,
      [](const core::NeverRan& why) { return "never ran" + (why.obstacle ? ": " + *why.obstacle : ""); },
      [](const core::NotStarted& why) { return strfmt("not started, {}: {}", why.code, why.message); },
      [](const core::Exit& exit) {
        return exit.code ? strfmt("exit {}", *exit.code) : strfmt("signal {}", exit.signal.value());
      },
      [&](Lost cause) { return std::string(cause == silence ? "lost" : "lost for another cause"); });
}

TEST(History, ACompleteRecordGivesTheExitAndWhatWasLeft) {
  History history = history_of({started, Exited{Time(2s), 3}});
  EXPECT_EQ(history.keeper(), 77);
  EXPECT_FALSE(history.complete());
  history.add(Clean{Time(3s), 2, "worker", "KeyError", {"Acc 9"}});
  EXPECT_TRUE(history.complete());

  const core::Outcome outcome = history.outcome(Lost::reboot, Time(1h));
  EXPECT_EQ(std::get<core::Exit>(outcome.how).code, 3);
  EXPECT_EQ(outcome.at, Time(3s));
  EXPECT_FALSE(outcome.stopped);
  EXPECT_EQ(outcome.leftovers, 2);
  EXPECT_EQ(outcome.leftover_name, "worker");
  EXPECT_EQ(outcome.telling_line, "KeyError");
  EXPECT_EQ(outcome.nearest_lines, Strings{"Acc 9"});
}

TEST(History, AJobThatMayHaveRunIsNeverSaidNotToHave) {
  EXPECT_EQ(ending({started}), "lost");
  EXPECT_EQ(ending({started, Clean{}}, Lost::reboot), "lost");
  EXPECT_EQ(ending({Clean{}}, Lost::record_gone), "lost");
  EXPECT_EQ(ending({started, Exited{.signal = 9}}, Lost::reboot), "signal 9");
}

TEST(History, TellsAMissingCommandFromAKeeperThatCouldNotStartIt) {
  EXPECT_EQ(ending({started, keeper::NotStarted{"no such program", 127}, Clean{}}),
            "not started, 127: no such program");
  EXPECT_EQ(ending({started, keeper::Aborted{"cannot fork"}, Clean{}}), "never ran: cannot fork");
  EXPECT_EQ(ending({}), "never ran");
  EXPECT_EQ(ending({}, Lost::reboot), "never ran");
}

TEST(History, ACurveHasEachReportOfTheFollowedMetricOnceAndNoFinalResult) {
  History history({.name = "acc"},
                  {.objectives = {{.name = "ms"}}, .followed = core::MetricSpec{.name = "val_loss"}});
  history.add(output::Report{{{"val/loss", 3}, {"ms", 7}}});
  history.add(output::Report{{{"acc", 1}, {"ms", 8}}});
  history.add(output::Report{{{"val_loss", 2}}, 50});
  EXPECT_EQ(history.take_curve(), (std::vector<search::CurvePoint>{{1, 3}, {50, 2}}));
  history.add(output::Report{.values = {{"acc", 2}, {"val_loss", 1}}, .final = true});
  EXPECT_TRUE(history.take_curve().empty());
  const core::Reports reports = history.take_reports().value();
  EXPECT_TRUE(reports.final && reports.followed);
  EXPECT_EQ(reports.other_objectives.at(0), 7);
}

TEST(History, KeepsWhyAJobWasStopped) {
  const auto cause = [](keeper::StopCause recorded) {
    return history_of({started, Stopping{recorded}, Exited{.code = 0}, Clean{}})
        .outcome(Lost::reboot, Time())
        .stopped;
  };
  EXPECT_EQ(cause(keeper::StopCause::asked), core::StopCause::asked);
  EXPECT_EQ(cause(keeper::StopCause::timeout), core::StopCause::timeout);
  EXPECT_EQ(cause(keeper::StopCause::client_lost), core::StopCause::client_lost);
  EXPECT_EQ(cause(keeper::StopCause::memory), core::StopCause::memory);
}

TEST(History, NewsIsEveryNoteAndOnlyTheLatestOfTheRest) {
  History history =
      history_of({keeper::Note{"No fence."}, started, output::Milestone{1, 5, Time(2s)},
                  keeper::Usage{3_GiB, 1, 0}, output::Milestone{1, 9, Time(3s)}, keeper::Usage{2_GiB, 6, 5}});
  const std::vector<core::Event> news = history.take_news(core::JobId{7});
  ASSERT_EQ(news.size(), 3U);
  EXPECT_EQ(std::get<core::event::Noted>(news[0]).note, "No fence.");
  EXPECT_EQ(std::get<core::event::Progressed>(news[1]).milestone.count, 9);
  EXPECT_EQ(std::get<core::event::Measured>(news[2]).use.busy_processes, 5);
  EXPECT_TRUE(history.take_news(core::JobId{7}).empty());

  history.add(Clean{});  // As a clean-up writes it, which has measured nothing.
  EXPECT_EQ(history.outcome(Lost::keeper_killed, Time()).peak_ram, 3_GiB);
}

TEST(History, AnOutcomeCarriesWhatTheKeeperLearnedOfMemory) {
  const Clean clean{.complaint = {{output::Complaint::Kind::shared_memory, "bus error"}},
                    .met_gpu_oom = true,
                    .killed_for_ram = true,
                    .peak_ram = 2_GiB,
                    .cpu_time = 3s};
  const core::Outcome outcome =
      history_of({started, Exited{.signal = 9}, clean}).outcome(Lost::reboot, Time());
  EXPECT_EQ(outcome.complaint.value().kind, core::Complaint::Kind::shared_memory);
  EXPECT_EQ(outcome.complaint.value().line, "bus error");
  EXPECT_TRUE(outcome.met_gpu_oom);
  EXPECT_TRUE(outcome.killed_for_ram);
  EXPECT_EQ(outcome.peak_ram, 2_GiB);
  EXPECT_EQ(outcome.cpu_time, 3s);
}

TEST(History, GivesReportsOnlyWhenTheyHaveChanged) {
  History history = history_of({started});
  EXPECT_FALSE(history.take_reports());
  history.add(output::Progress{3, 10, {{"acc", 0.99}}});
  EXPECT_EQ(history.take_reports(), (core::Reports{{{"acc", 0.99}}, std::nullopt, 3, 10}));
  EXPECT_FALSE(history.has_reports());

  history.add(Report{{{"acc", 0.8}, {"loss", 2}}});
  history.add(Report{{{"acc", 0.7}}});
  EXPECT_EQ(history.take_reports(), (core::Reports{{{"acc", 0.7}, {"loss", 2}}, 0.8, 3, 10}));
  EXPECT_TRUE(history.has_reports());
  EXPECT_FALSE(history.take_reports());

  history.add(Report{.values = {{"acc", 0.6}}, .final = true});
  history.add(Report{.values = {{"acc", 0.9}}, .final = true});
  EXPECT_EQ(history.take_reports(), (core::Reports{{{"acc", 0.6}, {"loss", 2}}, 0.6, 3, 10, 1, {}, true}));
}

/// Job 7, on its second attempt, which has GPUs 1 and 3.
class Orders : public testing::Test {
 protected:
  void make_trial(core::Dialect dialect) {
    job.trial = core::Trial{
        core::SweepId{2}, 5, R"({"lr":0.1})", {"acc", core::Goal::maximize, "is (.*)", "it", true}, dialect};
  }

  [[nodiscard]] keeper::Order order() const { return order_for(job, "/jobs/7"); }

  /// Every value that the job is given for `name`.
  [[nodiscard]] Strings values_of(const std::string& name) const {
    Strings values;
    for (const std::string& entry : order().environment) {
      if (entry.starts_with(name + "=")) values.push_back(entry.substr(name.size() + 1));
    }
    return values;
  }

  std::shared_ptr<core::Context> context = std::make_shared<core::Context>(core::Context{"/work", 027});
  core::Job job{.id = core::JobId{7},
                .command = {"python", "a b"},
                .context = context,
                .attempts = {{.gpus = {{"GPU-a", 0}}}, {.gpus = {{"GPU-b", 1}, {"GPU-d", 3}}}}};
};

TEST_F(Orders, AJobRunsAsItsCallerWould) {
  context->limits = {{"nofile", 4096}, {"unheard_of", 1}};
  job.request = core::Request{.time = 2h};
  job.client = "/run/client";
  const keeper::Order made = order();
  EXPECT_EQ(made.key, (keeper::AttemptKey{7, 2}));
  EXPECT_EQ(made.command, job.command);
  EXPECT_EQ(made.folder, "/work");
  EXPECT_EQ(made.umask, 027);
  EXPECT_EQ(made.limits, (decltype(made.limits){{RLIMIT_NOFILE, 4096}}));
  EXPECT_EQ(made.time_limit, 2h);
  EXPECT_EQ(made.client, "/run/client");
  EXPECT_TRUE(made.files.empty());
}

TEST_F(Orders, OurVariablesReplaceInheritedOnesAndTheRestAreKept) {
  context->environment = {
      "CUDA_VISIBLE_DEVICES=0", "CUDA_VISIBLE_DEVICES=2", "CUDA_DEVICE_ORDER=FASTEST_FIRST",
      "GPUHERD_JOB_ID=1",       "GPUHERD_PARAMS={}",      "GPUHERD_JOB_ID_TOO=\xff"};
  EXPECT_THAT(order().environment,
              testing::UnorderedElementsAreArray(
                  Strings{"CUDA_VISIBLE_DEVICES=1,3", "CUDA_DEVICE_ORDER=PCI_BUS_ID", "GPUHERD_JOB_ID=7",
                          "GPUHERD_JOB_DIR=/jobs/7", "PYTHONUNBUFFERED=1", "GPUHERD_JOB_ID_TOO=\xff"}));
}

TEST_F(Orders, AJobWithNoCardSeesNone) {
  context->environment = {"CUDA_VISIBLE_DEVICES=0"};
  job.attempts.emplace_back();
  EXPECT_EQ(values_of("CUDA_VISIBLE_DEVICES"), Strings{""});
}

TEST_F(Orders, TheCallersChoiceOfBufferingStands) {
  context->environment = {"PYTHONUNBUFFERED="};
  EXPECT_EQ(values_of("PYTHONUNBUFFERED"), Strings{""});
}

TEST_F(Orders, ATrialGetsItsParametersEveryWay) {
  make_trial(core::Dialect::native);
  EXPECT_EQ(values_of("GPUHERD_PARAMS"), Strings{R"({"lr":0.1})"});
  const keeper::Order made = order();
  EXPECT_EQ(made.files,
            (decltype(made.files){{"params.json", R"({"lr":0.1})"},
                                  {"parameter.cfg", R"({"parameter_id": 5, "parameter_source": "algorithm", )"
                                                    R"("parameters": {"lr":0.1}, "parameter_index": 0})"}}));
  EXPECT_EQ(made.objective, (output::Objective{"acc", true, true, "is (.*)", "it"}));
}

TEST_F(Orders, AnNniTrialReportsThroughFilesAlone) {
  context->environment = {"NNI_TRIAL_COMMAND_CHANNEL=elsewhere", "PWD=/home"};
  make_trial(core::Dialect::nni);
  EXPECT_EQ(values_of("NNI_PLATFORM"), Strings{"local"});
  EXPECT_EQ(values_of("NNI_SYS_DIR"), Strings{"/jobs/7"});
  EXPECT_EQ(values_of("NNI_TRIAL_SEQ_ID"), Strings{"5"});
  EXPECT_EQ(values_of("NNI_TRIAL_COMMAND_CHANNEL"), Strings{});
  EXPECT_EQ(values_of("PWD"), Strings{"/work"});
  EXPECT_EQ(order().nni_metrics, ".nni/metrics");
  EXPECT_EQ(order().objective, output::Objective{});
}

class ReplayScript : public Orders {
 protected:
  ReplayScript() {
    context->folder = scratch.path() + "/it's here";
    EXPECT_TRUE(make_folders(context->folder));
  }

  /// What the script prints, and then its status, when run from a shell with a variable of its own.
  std::string run() {
    const std::string script = scratch.path() + "/replay.sh";
    const std::string output = scratch.path() + "/output";
    EXPECT_TRUE(write_file(script, *write_replay_script(job, dir, keeper::Spool(dir), "")));
    const std::string line = strfmt("OUTSIDE=1 /bin/sh {0} >{1} 2>/dev/null; printf 'status %s' $? >>{1}",
                                    shell_quote(script), shell_quote(output));
    EXPECT_EQ(std::system(line.c_str()), 0);
    return *read_file(output, 1 << 20);
  }

  ScratchFolder scratch;
  const std::string dir = scratch.path() + "/job $7";
};

TEST_F(ReplayScript, RunsTheCommandAsTheJobRan) {
  const std::string awkward = "it's \"$HOME\"\n`x` \\ \xff";
  context->environment = {"AWKWARD=" + awkward, "BASH_FUNC_f%%=() { :; }", "PPID=1", "9=x", "LAST=1"};
  const std::string show = R"sh(
      printf '%s|' "$(pwd -P)" "$(umask)" "$CUDA_VISIBLE_DEVICES" "$AWKWARD" "$LAST" "$OUTSIDE" "$@"
      exit 3)sh";
  job.command = {"/bin/sh", "-c", show, "sh", awkward, "", "*"};
  EXPECT_EQ(run(), strfmt("{0}|0027|1,3|{1}|1||{1}||*|status 3", context->folder, awkward));
}

TEST_F(ReplayScript, GivesATrialItsParameters) {
  make_trial(core::Dialect::nni);
  job.command = {"/bin/sh", "-c",
                 R"(cd "$NNI_SYS_DIR" && /bin/cat params.json .nni/metrics && echo "$GPUHERD_PARAMS")"};
  EXPECT_EQ(run(), "{\"lr\":0.1}{\"lr\":0.1}\nstatus 0");
}

TEST_F(ReplayScript, RunsNothingWhereTheFolderIsGone) {
  context->folder += "/gone";
  job.command = {"/bin/echo", "ran"};
  EXPECT_THAT(run(), testing::MatchesRegex("status [12]"));
}

TEST_F(ReplayScript, KeepsSecretsInAPrivateFile) {
  context->environment = {"TOKEN=hunter2"};
  EXPECT_THAT(*write_replay_script(job, dir, keeper::Spool(dir), ""), testing::Not(HasSubstr("hunter2")));
  EXPECT_THAT(*read_file(dir + "/environment", 1 << 20), HasSubstr("hunter2"));
  using std::filesystem::perms;
  EXPECT_EQ(std::filesystem::status(dir + "/environment").permissions(),
            perms::owner_read | perms::owner_write);
}

}  // namespace
}  // namespace gpuherd::exec
