#include <gmock/gmock.h>

#include "core/line.hpp"
#include "core/queue.hpp"
#include "core/world.hpp"

namespace gpuherd::core {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// Four empty cards, and a line in which each job has waited since the start.
class Quotas : public testing::Test {
 protected:
  Quotas() {
    for (int index = 0; index < 4; ++index) {
      readings.push_back(empty_card(index));
      resources.cards.push_back({.reading = &readings.back()});
    }
    queues->by_name["limited"] = {.max_running = 2};
  }

  static Demand demand(int gpus, std::optional<Bytes> share = {}, std::string queue = "default") {
    return {.gpus = gpus,
            .queue = std::move(queue),
            .vram = share ? Vram{.kind = Vram::Kind::size, .size = *share} : Vram{}};
  }

  void run(int job, std::size_t card, const Demand& its) {
    resources.take(JobId{job}, its,
                   {{.uuid = readings[card].uuid, .reserved = 1_GiB, .whole = !its.vram.shares()}});
  }

  Line::Ticket enter(int job, const Demand& its) { return line.enter(JobId{job}, 0, its, Instant{}); }

  std::vector<std::int64_t> started_after(Duration wait) {
    std::vector<std::int64_t> jobs;
    for (const Line::Choice& choice : line.pass(resources, Instant{} + wait))
      jobs.push_back(number(choice.job));
    return jobs;
  }

  std::deque<CardReading> readings;
  std::shared_ptr<Queues> queues = std::make_shared<Queues>();
  Resources resources{.driver = {DriverState::ok}, .cpus = 8, .mem = 64_GiB, .queues = queues};
  Line line;
};

TEST_F(Quotas, OnePassKeepsToEachLimit) {
  for (int job = 1; job <= 6; ++job) enter(job, demand(1, {}, job <= 3 ? "limited" : "default"));
  EXPECT_THAT(started_after(0s), ElementsAre(1, 2, 4, 5));
  resources.quota = {.max_gpus = 3};
  EXPECT_THAT(started_after(0s), ElementsAre(1, 2, 4));
  resources.quota = {.keep_free = 3};
  EXPECT_THAT(started_after(0s), ElementsAre(1));
}

TEST_F(Quotas, SmallJobsDoNotUseUpALargeOnesQuotaForEver) {
  resources.quota.max_gpus = 2;
  run(1, 3, demand(1, 1_GiB));
  enter(2, demand(2));
  enter(3, demand(1));
  enter(4, demand(1, 1_GiB));
  EXPECT_THAT(started_after(0s), ElementsAre(3, 4));
  EXPECT_THAT(started_after(24h), IsEmpty());
}

TEST_F(Quotas, NorItsPlaceInItsQueue) {
  run(1, 0, demand(1, {}, "limited"));
  enter(2, demand(4, {}, "limited"));
  const Line::Ticket small = enter(3, demand(0, {}, "limited"));
  EXPECT_THAT(started_after(0s), ElementsAre(3));
  EXPECT_THAT(started_after(24h), IsEmpty());
  EXPECT_THAT(message_of(small.wait()), HasSubstr("has 1, with room kept for job 2"));
}

TEST_F(Quotas, NothingIsKeptForAJobThatTheEndOfOursWouldNotStart) {
  resources.quota.keep_free = 1;
  resources.cards[0].foreign.busy = true;
  queues->by_name["shut"] = {.drained = true};
  const Line::Ticket large = enter(1, demand(3));
  const Line::Ticket shut = enter(2, demand(2, {}, "shut"));
  const Line::Ticket lost = enter(3, demand(2, {}, "removed"));
  enter(4, demand(2));
  EXPECT_THAT(started_after(24h), ElementsAre(4));
  EXPECT_EQ(reason_of(large.wait()), "keep-free");
  EXPECT_EQ(reason_of(shut.wait()), "drained");
  EXPECT_EQ(reason_of(lost.wait()), "no-queue");
}

}  // namespace
}  // namespace gpuherd::core
