#include <gmock/gmock.h>

#include "base/bytes.hpp"
#include "base/time.hpp"

namespace gpuherd {
namespace {

using testing::HasSubstr;

TEST(Sizes, EveryUnitIsBinaryInAnyCase) {
  for (const char* text :
       {"8G", "8g", "8GB", "8GiB", "8 gib", " 8192M ", "0.0078125T", "8e0G", "8589934592B"}) {
    EXPECT_EQ(*parse_bytes(text), 8_GiB) << text;
  }
}

TEST(Sizes, RefusalsNameTheCause) {
  EXPECT_THAT(parse_bytes("8").error().message, HasSubstr("no unit; write 8G"));
  EXPECT_THAT(parse_bytes("8Q").error().message, HasSubstr("unknown unit"));
  EXPECT_THAT(parse_bytes("1e30G").error().message, HasSubstr("more than"));
  for (const char* text : {"", "G", "-1G", "nanG", "infG", "1,5G", "8bb"})
    EXPECT_FALSE(parse_bytes(text)) << text;
}

TEST(Sizes, PrintWithOneDecimalAtMost) {
  EXPECT_EQ(to_string(6_GiB), "6 GiB");
  EXPECT_EQ(to_string(19_GiB + 200_MiB), "19.2 GiB");
  EXPECT_EQ(to_string(900_MiB), "900 MiB");
  EXPECT_EQ(strfmt("needs {}", Bytes{}), "needs 0 B");
}

TEST(Durations, ReadTheFormsThatPeopleType) {
  for (const char* text : {"90m", "1.5h", "1h30m", "1H 30M", "01:30:00", "0-01:30:00", "90 min", "5400s"}) {
    EXPECT_EQ(*parse_duration(text), 90min) << text;
  }
  EXPECT_EQ(*parse_duration("100ms"), 100ms);
}

TEST(Durations, AmbiguousFormsAreRefused) {
  EXPECT_THAT(parse_duration("30").error().message, HasSubstr("no unit"));
  for (const char* text : {"", "5:30", "1h30", "-1s", "h", "99999999d", "1::"})
    EXPECT_FALSE(parse_duration(text)) << text;
}

TEST(Durations, TextReadsBackExactly) {
  for (const Duration duration : {Duration(0), Duration(1), Duration(100ms), Duration(49h + 61s + 5us)}) {
    EXPECT_EQ(*parse_duration(duration_text(duration)), duration);
  }
}

TEST(Times, AreRfc3339WithMicroseconds) {
  const Time time(1'700'000'000s + 42us);
  EXPECT_EQ(time_text(time), "2023-11-14T22:13:20.000042Z");
  EXPECT_EQ(parse_time(time_text(time)), time);
}

TEST(Times, AreReadWithAnyFractionAndOffset) {
  const Time time(1'700'000'000s);
  EXPECT_EQ(parse_time("2023-11-14T22:13:20Z"), time);
  EXPECT_EQ(parse_time("2023-11-14T22:13:20.5Z"), time + 500ms);
  EXPECT_EQ(parse_time("2023-11-14T22:13:20.000042999Z"), time + 42us);
  EXPECT_EQ(parse_time("2023-11-15T03:43:20.000000+05:30"), time);
  EXPECT_EQ(parse_time("2023-11-14T14:13:20-08:00"), time);
}

TEST(Times, AreNotGuessedAt) {
  for (const char* text : {"2023-13-14T22:13:20.0Z", "2023-02-29T22:13:20.0Z", "2023-11-14T24:13:20.0Z",
                           "2023-11-14T22:13:20.000000", "2023-11-14T22:13:20.0Zulu", "2023-11-14", ""}) {
    EXPECT_EQ(parse_time(text), std::nullopt) << text;
  }
}

}  // namespace
}  // namespace gpuherd
