#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <gmock/gmock.h>

#include "base/format.hpp"
#include "base/json.hpp"
#include "output/nni_records.hpp"
#include "output/recent_lines.hpp"
#include "output/summary.hpp"
#include "output/support.hpp"

namespace gpuherd::output {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();
constexpr double infinity = std::numeric_limits<double>::infinity();

std::string telling(std::string_view output) { return scanned(output).telling_line(); }

std::string traceback_of(std::string_view exception) {
  return strfmt("Traceback (most recent call last):\n  File \"t.py\", line 2, in f\n    fail()\n{}\n",
                exception);
}

TEST(TellingLine, IsThePythonExceptionDespiteLaterNoise) {
  const std::string noise =
      "For debugging consider passing CUDA_LAUNCH_BLOCKING=1\n"
      "Exception ignored in: <function Pool.__del__>\n" +
      traceback_of("OSError: [Errno 9] Bad file descriptor") +
      "tracker.py:3: UserWarning: 2 leaked semaphores\nwandb: ERROR upload failed\n";
  EXPECT_EQ(telling(traceback_of("RuntimeError: CUDA error: misaligned address") + noise),
            "RuntimeError: CUDA error: misaligned address");
}

TEST(TellingLine, IsTheLastOfChainedExceptionsWhateverItsName) {
  EXPECT_EQ(telling(traceback_of("KeyError: 'a'") + "\nDuring handling of the above exception:\n\n" +
                    traceback_of("data.ShardMissing: shard 4") + "bye\n"),
            "data.ShardMissing: shard 4");
}

TEST(TellingLine, IsTheWorkersExceptionAndNotItsLaunchers) {
  const std::string launcher = traceback_of("torch.distributed.elastic.errors.ChildFailedError: ");
  EXPECT_EQ(telling("[rank1]:   File \"t.py\", line 2\n[rank1]: ValueError: bad shape\n" + launcher),
            "ValueError: bad shape");
}

TEST(TellingLine, ElseLooksLikeAnError) {
  EXPECT_EQ(telling("start\n\x1b[31mfatal: no such device\x1b[0m\r\nWARNING: sync failed\n"
                    "error=0.25 val_error=3\nerror rate 12\nMeanSquaredError: 0.5\nclosing\n"),
            "fatal: no such device");
}

TEST(TellingLine, ElseIsTheLastThatIsNotBlank) {
  EXPECT_EQ(telling("one\n\rold\r  two \xff\n \n\n"), "two \\xff");
  EXPECT_EQ(telling(""), "");
}

TEST(TellingLine, NeedsNoNewline) {
  Scanner scanner({});
  scanner.feed("one\ntwo");
  EXPECT_EQ(scanner.telling_line(), "two");
}

TEST(TellingLine, IsClippedAndComesFromTheEndOfALongLog) {
  EXPECT_EQ(telling(std::string(5000, 'x')), std::string(max_quoted_bytes, 'x') + "…");
  const std::string chatter = repeated("still training, and all is well\n", 1000);
  EXPECT_EQ(telling("KeyError: 'a'\n" + repeated(chatter, 10) + "disk error\n" + repeated(chatter, 3)),
            "disk error");
}

TEST(NearestLines, ResembleTheObjectiveAndDoNotRepeatAShape) {
  const char* output =
      "loading 3 shards\ntook 1.5 s\nValid Accuracy -> 0.71\nlr=0.1\nValid Accuracy -> 0.83\n"
      "val_acuracy=0.8\nmomentum=0.9\ndone\n";
  EXPECT_THAT(scanned(output, {.name = "val_accuracy"}).nearest_lines(),
              ElementsAre("Valid Accuracy -> 0.83", "val_acuracy=0.8", "momentum=0.9"));
}

TEST(NearestLines, IncludeAResultThatIsNotFinite) {
  EXPECT_THAT(scanned("hello\nloss=nan\n", {.name = "loss"}).nearest_lines(), ElementsAre("loss=nan"));
}

TEST(NearestLines, AreNoneWhenNothingCameNear) {
  EXPECT_THAT(scanned("hello\nread 3 files\n", {.name = "loss"}).nearest_lines(), IsEmpty());
  EXPECT_THAT(scanned("loss=0.5\n").nearest_lines(), IsEmpty());
}

std::string record(std::string_view type, std::string_view value) {
  const std::string body = json_text({{"parameter_id", 4}, {"type", type}, {"value", value}}) + "\n";
  return strfmt("ME{:06}{}", body.size(), body);
}

std::string nni(std::string_view file, const char* objective = "default") {
  NniReader reader(objective);
  reader.feed(file);
  return text_of(reader.take_reports());
}

TEST(NniRecords, ANumberIsTheObjective) {
  EXPECT_EQ(nni(record("PERIODICAL", "0.25") + record("FINAL", "1e-05"), "acc"), "acc=0.25; final acc=1e-05");
  EXPECT_EQ(nni(record("FINAL", "3"), ""), "final default=3");
}

TEST(NniRecords, MayHoldNumbersThatAreNotFinite) {
  EXPECT_EQ(nni(record("FINAL", "NaN") + record("FINAL", R"({"default": -Infinity, "loss": Infinity})")),
            "final default=nan; final default=-inf loss=inf");
}

TEST(NniRecords, DefaultServesOnlyWhereTheObjectivesNameIsMissing) {
  const std::string file = record("FINAL", R"({"default": 0.5, "val/acc": 0.75, "epoch": 2, "note": "x"})");
  EXPECT_EQ(nni(file), "final default=0.5 val/acc=0.75 epoch=2");
  EXPECT_EQ(nni(file, "f1"), "final val/acc=0.75 epoch=2 f1=0.5");
  EXPECT_EQ(nni(file, "val_acc"), "final val_acc=0.75 epoch=2 default=0.5");
}

TEST(NniRecords, AnArrayIsANumberOnlyWithOneElement) {
  const std::string one = R"({"__ndarray__": [0.75], "dtype": "float32", "shape": [1]})";
  const std::string two = R"({"__ndarray__": [0.5, 0.75], "dtype": "float32", "shape": [2]})";
  EXPECT_EQ(nni(record("PERIODICAL", one) + record("PERIODICAL", two)), "default=0.75");
  EXPECT_EQ(nni(record("FINAL", strfmt(R"({{"all": {}, "default": {}, "n": 2}})", two, one))),
            "final default=0.75 n=2");
}

TEST(NniRecords, OnlyAFinalResultCountsWithoutANumber) {
  EXPECT_EQ(
      nni(record("REQUEST_PARAMETER", "1") + record("PERIODICAL", "null") + record("FINAL", "\"good\"")),
      "final ");
}

TEST(NniRecords, AreKeptUntilTheyAreWhole) {
  const std::string file = record("FINAL", "0.5");
  NniReader reader("default");
  for (const char byte : file) {
    EXPECT_THAT(reader.take_reports(), IsEmpty());
    reader.feed({&byte, 1});
  }
  EXPECT_EQ(text_of(reader.take_reports()), "final default=0.5");
}

TEST(NniRecords, ResumeAfterGarbageAndTornRecords) {
  const std::string good = record("PERIODICAL", "1");
  EXPECT_EQ(nni("junk\nME999999{" + good + good.substr(0, 30) + good + "ME000004[1]\nME000003{x\n" +
                std::string(5'000'000, '\xff') + good),
            "default=1; default=1; default=1");
}

TEST(NniRecords, KeepTheObjectiveAmongTooManyValues) {
  std::string value = "{";
  for (int index = 0; index < 500; ++index) value += strfmt("\"m{}\": 1, ", index);
  EXPECT_THAT(nni(record("FINAL", value + "\"default\": 0.5}"), "acc"), testing::EndsWith("m63=1 acc=0.5"));
}

Report report(double acc) { return {.values = {{"acc", acc}}}; }
Report final_report(double acc) { return {.values = {{"acc", acc}}, .final = true}; }

Summary summary_of(const std::vector<Report>& reports, const Objective& objective = {"acc", true}) {
  Summary summary(objective);
  for (const Report& each : reports) summary.add(each);
  return summary;
}

TEST(Summary, TakesTheBestFiniteReport) {
  const std::vector<Report> curve = {report(not_a_number), report(0.5),       report(infinity),
                                     report(0.75),         report(-infinity), report(0.625)};
  EXPECT_EQ(summary_of(curve).objective(), 0.75);
  EXPECT_EQ(summary_of(curve, {.name = "acc", .maximize = false}).objective(), 0.5);
  EXPECT_EQ(summary_of({report(not_a_number)}).objective(), std::nullopt);
  EXPECT_EQ(summary_of(curve, {}).objective(), std::nullopt);
}

TEST(Summary, TakesTheLastReportIfAsked) {
  const Objective last{.name = "acc", .maximize = true, .use_last = true};
  EXPECT_EQ(summary_of({report(0.75), report(0.5), {.values = {{"lr", 1}}}}, last).objective(), 0.5);
  EXPECT_EQ(summary_of({report(0.75), report(not_a_number)}, last).objective(), std::nullopt);
}

TEST(Summary, KeepsTheFirstFinalResultAndCountsTheRest) {
  const Summary summary = summary_of({report(0.875), final_report(0.5), final_report(0.75), report(1)});
  EXPECT_EQ(summary.objective(), 0.5);
  EXPECT_EQ(summary.extra_finals(), 1);
  EXPECT_EQ(text_of(summary.last()), "acc=0.5");
}

TEST(Summary, HasNoResultAfterAnUnusableFinalOne) {
  for (const Report& unusable : {final_report(not_a_number), final_report(infinity), Report{.final = true}}) {
    EXPECT_EQ(summary_of({report(0.5), unusable, final_report(0.75)}).objective(), std::nullopt);
  }
}

TEST(Summary, ShowsABarsValuesButDoesNotScoreThem) {
  Summary summary = summary_of({{.values = {{"acc", 0.5}, {"eval/loss", 2}}}});
  summary.add(Progress{.values = {{"eval_loss", 1}, {"acc", 0.75}}});
  EXPECT_EQ(text_of(summary.last()), "acc=0.75 eval/loss=1");
  EXPECT_EQ(summary.objective(), 0.5);
}

TEST(Summary, KeepsTheObjectiveAmongTooManyNames) {
  Summary summary({.name = "acc"});
  for (int index = 0; index < 1000; ++index) summary.add(Report{.values = {{strfmt("m{}", index), 1}}});
  summary.add(report(0.5));
  EXPECT_EQ(summary.last().size(), max_summary_values + 1);
  EXPECT_EQ(find_value(summary.last(), "acc"), 0.5);
}

}  // namespace
}  // namespace gpuherd::output
