#include "slurm/commands.hpp"

#include <gmock/gmock.h>

#include "slurm/replies.hpp"

namespace gpuherd::slurm {
namespace {

using testing::Contains;
using Kind = Submission::Kind;

Kind kind_of(const std::string& errors) { return read_sbatch({1, "", "sbatch: error: " + errors}).kind; }

TEST(TimeLimit, IsReadInEachOfSlurmsForms) {
  EXPECT_EQ(parse_time_limit("90"), 90min);
  EXPECT_EQ(parse_time_limit("1:30"), 90s);
  EXPECT_EQ(parse_time_limit("1:30:00"), 90min);
  EXPECT_EQ(parse_time_limit("2-1"), 49h);
  EXPECT_EQ(parse_time_limit("1-0:1:1"), 24h + 61s);
  for (const char* text : {"", "0", "UNLIMITED", "-1", "1:2:3:4", "1-2-3", "9223372036854775807"})
    EXPECT_EQ(parse_time_limit(text), std::nullopt) << text;
}

TEST(TimeLimit, LeavesRoomForTheKeeperAndUnderReuseForMoreJobs) {
  EXPECT_EQ(time_to_ask(1min, 10s, false, {}), 130s);
  EXPECT_EQ(time_to_ask(1min, 10s, true, {}), 1300s);
  EXPECT_EQ(time_to_ask(24h, 10s, true, {}), 24h + 70s);
  EXPECT_EQ(time_to_ask(1min, 10s, true, {"--time=5", "-t4:00:00"}), 4h);
  EXPECT_EQ(time_to_ask(std::nullopt, 10s, true, {}), std::nullopt);
}

TEST(Sbatch, TakesTheOutputsPathLiterally) {
  EXPECT_THAT(sbatch({}, "t", "/a b/5%j"), Contains("--output=/a b/5%%j"));
  EXPECT_THAT(sbatch({}, "t", "/a\\b/5%j"), Contains("--output=/a\\\\b/5%j"));
}

TEST(Sbatch, ANumberIsAnAcceptanceWhateverElseIsSaid) {
  EXPECT_EQ(read_sbatch({0, "Welcome\n42;cluster\n", "sbatch: warning: it timed out once"}).number, 42);
  EXPECT_EQ(read_sbatch({.output = "Submitted batch job 7\n"}).number, 7);
}

TEST(Sbatch, OnlyAClearNoIsARefusal) {
  EXPECT_EQ(kind_of("Batch job submission failed: Invalid account"), Kind::refused);
  EXPECT_EQ(kind_of("QOSMaxWallDurationPerJobLimit\nJob violates accounting/QOS policy (job submit limit)"),
            Kind::refused);
  EXPECT_EQ(kind_of("AssocMaxSubmitJobLimit\nJob violates accounting/QOS policy"), Kind::deferred);
  EXPECT_EQ(kind_of("Socket timed out on send/recv operation"), Kind::unsure);
  EXPECT_EQ(read_sbatch({}).kind, Kind::unsure);
  EXPECT_EQ(read_sbatch({0}).kind, Kind::unsure);
}

TEST(Squeue, SkipsWhatIsNotAJob) {
  const std::vector<Line> lines =
      read_squeue("3_[1-9]|x|PENDING|None\n4|two\nlines|RUNNING|None\n5|t|PENDING|a|b\n");
  ASSERT_EQ(lines.size(), 1U);
  EXPECT_EQ(lines[0].reason, "a|b");
}

}  // namespace
}  // namespace gpuherd::slurm
