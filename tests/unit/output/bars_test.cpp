#include <cstddef>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "base/format.hpp"
#include "base/text.hpp"
#include "output/nni_records.hpp"
#include "output/support.hpp"

namespace gpuherd::output {
namespace {

/// Abridged from tqdm 4.70: an outer bar over epochs, an inner one that is wiped, and after each epoch
/// a `tqdm.write` and a `print`.
constexpr std::string_view nested_tqdm =
    "\repochs:   0%|          | 0/2 [00:00<?, ?it/s]\n"
    "\rEpoch 0:   0%|          | 0/2 [00:00<?, ?it/s]\x1b[A\n"
    "\rEpoch 0:  50%|█████     | 1/2 [00:00<00:00, 23431.87it/s, loss=0.5]\x1b[A\n"
    "\rEpoch 0: 100%|██████████| 2/2 [00:00<00:00, 1062.91it/s, loss=0.25]\x1b[A\n"
    "\r                    \x1b[A\r                    \repoch=0 acc=0.5\n"
    "\repochs:   0%|          | 0/2 [00:00<?, ?it/s]plain=1\n"
    "\repochs:  50%|█████     | 1/2 [00:00<00:00, 518.78it/s]\n"
    "\rEpoch 1:   0%|          | 0/2 [00:00<?, ?it/s]\x1b[A\n"
    "\rEpoch 1: 100%|██████████| 2/2 [00:00<00:00, 16245.88it/s, loss=0.167]\x1b[A\n"
    "\r                    \x1b[A\r                    \repoch=1 acc=0.6\n"
    "\repochs: 100%|██████████| 2/2 [00:00<00:00, 724.22it/s]\n";

std::string bar(std::string_view description, int done, std::string_view postfix) {
  return strfmt("\r{}{:3}%|██ | {}/10 [00:01<00:02, 4.0it/s, {}]", description, done * 10, done, postfix);
}

TEST(Bars, NestedOnesReportOnceAnEpochAmongPrintedLines) {
  EXPECT_EQ(reports(nested_tqdm), "acc=0.5 @0; plain=1; loss=0.25 @0; acc=0.6 @1; loss=0.167 @1");
  EXPECT_EQ(progress(nested_tqdm), "2/2");
}

/// What a job that has written `output` has finished of its outermost loop.
std::string overall(const std::string& output) {
  Scanner scanner(Objective{});
  scanner.feed(output);
  const Progress progress = scanner.take_progress().value();
  const Count count = progress.overall.value_or(Count{progress.done, progress.total});
  return text_of(Progress{count.done, count.total});
}

TEST(Bars, TheLoopAroundOneIsKeptBesideIt) {
  EXPECT_EQ(overall(bar("", 4, "loss=1")), "4/10");
  EXPECT_EQ(overall("Epoch 3/20\n"), "2/20");
  EXPECT_EQ(overall("Epoch 3/20\n" + bar("", 4, "loss=1")), "2/20");
  EXPECT_EQ(overall("Epoch 3/20 acc=0.5\nEpoch 3: saved\n" + bar("", 4, "loss=1")), "3/20");
  EXPECT_EQ(overall(bar("Epoch 3/20: ", 4, "loss=1")), "2/20");
  EXPECT_EQ(overall(bar("Epoch 3: ", 4, "loss=1")), "2/?");
  EXPECT_EQ(overall("Epoch 1/1\n" + bar("", 4, "loss=1")), "4/10");
  EXPECT_EQ(overall("\r 35%|█ | 7/20 [00:01<00:02, 4.0it/s]\n" + bar("", 4, "loss=1") + "\x1b[A\n"), "7/20");
}

TEST(Bars, RedrawsAreProgressWithTheLatestValues) {
  Scanner scanner({});
  scanner.feed(bar("", 1, "loss=0.9") + bar("", 2, "loss=0.8"));
  EXPECT_EQ(text_of(scanner.take_progress()), "2/10 loss=0.8");
  EXPECT_EQ(text_of(scanner.take_reports()), "");
}

TEST(Bars, ProgressIsGivenOnlyWhenItChanges) {
  Scanner scanner({});
  scanner.feed(bar("", 1, "loss=nan"));
  EXPECT_EQ(text_of(scanner.take_progress()), "1/10 loss=nan");
  scanner.feed(bar("", 1, "loss=nan"));
  EXPECT_EQ(text_of(scanner.take_progress()), "none");
  scanner.feed(bar("", 2, "loss=nan") + "\r     \r");
  EXPECT_EQ(text_of(scanner.take_progress()), "2/10 loss=nan");
}

TEST(Bars, ProgressNeverBringsBackAValueThatAReportReplaced) {
  EXPECT_EQ(progress(bar("", 9, "loss=0.9, lr=2") + "loss=0.5\n"), "9/10 lr=2");
}

TEST(Bars, AreCountedInEachOfTqdmsLayouts) {
  EXPECT_EQ(progress("\r17it [00:03, 5.2it/s, a=1e-5]"), "17/? a=1e-05");
  EXPECT_EQ(progress("\rEpoch 2: |   | 17/? [00:03<00:00, 5.2it/s]"), "17/?");
  EXPECT_EQ(progress("\r 40%|\x1b[32m████  \x1b[0m| 1.20G/3.00G [1:00:04<1:30:06, 333kB/s]"), "40/100");
  EXPECT_EQ(progress("\r 40%|█| 4/10 [00:04<00:06, 1.0it/s, a=1, loss=0.4"), "4/10 a=1");
}

TEST(Bars, MadeByHandAreProgressToo) {
  EXPECT_EQ(progress("\r[==>  ] 3/8 loss=0.7\r[===> ] 4/8 loss=0.6"), "4/8 loss=0.6");
  EXPECT_EQ(progress("at 10%\rat 35%\r"), "35/100");
  EXPECT_EQ(reports("\rloss=0.7\rloss=0.6\rloss=0.5\n"), "loss=0.5");
}

TEST(Bars, AreNotConfusedWithATimestamp) {
  EXPECT_EQ(reports("worker 1/4 [12:30:01] loss=0.5\nrank 2 [12:30:01,250 a=1]\n"), "loss=0.5; a=1");
}

TEST(Bars, NeverGiveTheirPercentageToTheirDescription) {
  EXPECT_EQ(reports(bar("loss: ", 10, "lr=2") + "\n", "loss"), "lr=2");
  EXPECT_EQ(reports(bar("Epoch: ", 5, "a=1") + bar("Epoch: ", 10, "a=2") + "\n"), "a=2");
  EXPECT_EQ(reports(bar("loss: 0.5: ", 10, "lr=2") + "\n", "loss"), "loss=0.5 lr=2");
}

TEST(Bars, ThatAreClosedReportBeforeTheLinesAfterThem) {
  const std::string first = bar("", 5, "loss=0.9") + bar("", 10, "loss=0.8") + "\n";
  const std::string cut_short = bar("", 1, "loss=0.7") + bar("", 4, "loss=0.6") + "\n";
  EXPECT_EQ(reports(first + "acc=0.5\n" + cut_short + first), "loss=0.8; acc=0.5; loss=0.6; loss=0.8");
}

TEST(Bars, AreNotClosedByTheNewlineThatLeadsToANestedOne) {
  const std::string inner = "\n" + bar("", 3, "inner=1") + "\x1b[A";
  EXPECT_EQ(reports(bar("", 1, "a=1") + inner + bar("", 2, "a=2") + inner + bar("", 10, "a=3") + "\n"),
            "a=3");
}

TEST(Bars, WithEachFrameOnItsOwnLineReportOnce) {
  std::string output;
  for (const int done : {1, 5, 10}) output += bar("", done, strfmt("a={}", done)).substr(1) + "\n";
  EXPECT_EQ(reports(output + output), "a=10; a=10");
}

TEST(Bars, YieldToALineThatGivesTheSameName) {
  EXPECT_EQ(reports(bar("Epoch 1: ", 10, "loss=0.9, lr=2") + "\r   \rloss=0.5\n"), "loss=0.5; lr=2 @1");
}

TEST(Bars, DoNotHideAMetricPrintedAgainstTheirLastFrame) {
  for (const char* frame : {
           "\r\x1b[32m 99%|██\xff\xfe| 99/100 [00:09<00:00, 9.9it/s]\x1b[0m",
           "\r\x1b[32mworking \xc3\x28 \xe2\x96 frame 812\x1b[0m",
           "\r\x1b[36mtraining\x1b[0m",
           "\r[####] \xff\x80",
           "\r█████",
           "\r##------",
           "\rbatch 12/43",
           "\rbatch 7",
           "\rtesting...",
           "\rlr=0.9",
       }) {
    EXPECT_EQ(reports(repeated(frame, 50) + "acc=0.75\n", "acc"), "acc=0.75") << printable(frame);
  }
  EXPECT_EQ(reports("\rbatch 12/43acc=0.75\n"), "acc=0.75");
}

/// Pieces that steer random text into every corner of the readers.
constexpr std::string_view pieces[] = {
    "\n",
    "\r",
    "\r\n",
    " ",
    "=",
    ": ",
    ",",
    "loss",
    "acc",
    "epoch",
    "Epoch 1: ",
    "Epoch 2: ",
    "0.5",
    "7",
    "nan",
    "-",
    ".",
    "/",
    "{'",
    "{\"",
    "':",
    "\": ",
    "}",
    "[",
    "]",
    "(",
    ")",
    "tensor(",
    "\x1b[A",
    "\x1b[",
    "\x1b[0m",
    "\x1b]",
    "\b",
    "\xff",
    "é",
    "█",
    "\\",
    "%",
    " a=1 ",
    "loss=2\n",
    "ME0000",
    "  File \"x\", line 1\n",
    "KeyError",
    "[rank0]: ",
    " 50%|█| 1/2 [00:01<00:01, b=3]",
    "\r100%|█| 2/2 [00:01<00:00, loss=4]",
};

std::string random_output(std::mt19937& random, bool with_long_line) {
  std::string output;
  for (int count = 0; count < 200; ++count) {
    output += pieces[random() % std::size(pieces)];
    if (with_long_line && count == 100)
      output += repeated(strfmt(" c={} ", random()), 2000 + random() % 30'000);
  }
  return output;
}

std::string reports_in_chunks(std::string_view output, std::mt19937& random, std::size_t longest) {
  Scanner scanner({.name = "loss"});
  std::vector<Report> found;
  const auto take = [&] {
    for (Report& report : scanner.take_reports()) found.push_back(std::move(report));
  };
  while (!output.empty()) {
    const std::string chunk(output.substr(0, 1 + random() % longest));
    output.remove_prefix(chunk.size());
    scanner.feed(chunk);
    take();
    scanner.take_progress();
  }
  scanner.finish();
  take();
  return text_of(found);
}

TEST(AnyOutput, GivesTheSameReportsInAnyChunks) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const bool with_long_line = seed % 25 == 0;
    const std::string output = random_output(random, with_long_line);
    const std::size_t longest = with_long_line ? 50'000 : 1 + seed % 40;
    ASSERT_EQ(reports_in_chunks(output, random, longest), reports(output, "loss")) << "seed " << seed;
  }
}

TEST(AnyOutput, GivesTheSameReportsThroughATerminal) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    const std::string output = random_output(random, false);
    std::string relayed;
    for (const char byte : output) relayed += byte == '\n' ? "\r\n" : std::string(1, byte);
    ASSERT_EQ(reports(relayed, "loss"), reports(output, "loss")) << "seed " << seed;
  }
}

TEST(AnyOutput, GivesOnlyTextThatIsSafeToShow) {
  for (unsigned seed = 0; seed < 150; ++seed) {
    std::mt19937 random(seed);
    std::string output = random_output(random, false);
    for (char& byte : output) byte = random() % (1 + seed % 20) == 0 ? static_cast<char>(random()) : byte;

    Scanner scanner = scanned(output, {.name = "loss", .regex = seed % 2 == 0 ? "" : "loss.(.*)"});
    NniReader records("loss");
    records.feed(output);
    const std::string shown = text_of(scanner.take_reports()) + text_of(scanner.take_progress()) +
                              scanner.telling_line() + join(scanner.nearest_lines(), "") +
                              text_of(records.take_reports());
    ASSERT_EQ(printable(shown), shown) << "seed " << seed;
  }
}

}  // namespace
}  // namespace gpuherd::output
