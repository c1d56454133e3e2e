#include "core/fairness.hpp"

#include <gmock/gmock.h>

#include "core/machine.hpp"
#include "core/placement.hpp"
#include "core/world.hpp"

namespace gpuherd::core {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Four cards of 24 GiB, as our party sees them.
class WithColleagues : public testing::Test {
 protected:
  WithColleagues() {
    for (int index = 0; index < 4; ++index) reading.cards.push_back(empty_card(index));
  }

  JobId we_hold(int card, std::optional<Bytes> stated = {}) {
    const JobId job{++jobs};
    machine.occupy(job, {}, {{reading.cards[card].uuid, card, stated.value_or(24_GiB), !stated}});
    return job;
  }

  void holds(const std::string& party, int card, std::optional<Bytes> stated = {}, std::uint64_t mark = 0) {
    reading.cards[card].leases.push_back({party, party, mark, stated.value_or(24_GiB), stated.has_value()});
  }

  Claim& waits(const std::string& party, int count = 1, std::optional<Bytes> stated = {}) {
    Want want{.count = count};
    for (const CardReading& card : reading.cards) want.cards.push_back({card.uuid, stated});
    return reading.ledger.claims.emplace_back(Claim{party, party, {want}});
  }

  void lists(int card, const GpuProcess& process) {
    reading.cards[card].processes->push_back(process);
    *reading.cards[card].used += *process.memory;
  }

  Resources read() {
    machine.begin_reading();
    machine.observe(reading, {});
    return machine.resources();
  }

  /// "2 ada" for each card that is owed.
  std::vector<std::string> owed() {
    const Resources resources = read();
    std::vector<std::string> cards;
    for (const auto& [card, why] : owed_cards(resources))
      cards.push_back(strfmt("{} {}", card->reading->index, why.owner));
    return cards;
  }

  std::optional<Want> want(const Demand& demand) {
    const Resources resources = read();
    return want_of(resources, demand, std::get<Wait>(place(resources, demand)));
  }

  Reading reading{.driver = {DriverState::ok}};
  Machine machine{8, 64_GiB};
  int jobs = 0;
};

TEST_F(WithColleagues, FreeCardsAreOwedUntilTheOtherWouldHoldAsMany) {
  we_hold(0);
  we_hold(1);
  waits("ada");
  EXPECT_THAT(owed(), ElementsAre("2 ada", "3 ada"));
  holds("ada", 2);
  EXPECT_THAT(owed(), ElementsAre("3 ada"));
  reading.ledger.claims[0].cards_elsewhere = 2;
  EXPECT_THAT(owed(), IsEmpty());
}

TEST_F(WithColleagues, OfEqualsTheOneThatGaveUpACardLastWaits) {
  machine.release(we_hold(0), Instant(10s));
  waits("ada").last_release = Instant(9s);
  EXPECT_THAT(owed(), ElementsAre("0 ada"));
  reading.ledger.claims[0].last_release = Instant(11s);
  EXPECT_THAT(owed(), IsEmpty());
}

TEST_F(WithColleagues, OnlyTheCardNearestToEmptyDrainsForAWholeCardJob) {
  for (const int card : {0, 0, 1, 1, 2, 3, 3}) we_hold(card, 2_GiB);
  waits("ada");
  EXPECT_THAT(owed(), ElementsAre("2 ada"));
}

TEST_F(WithColleagues, EachWaitingPartyIsOwedCardsOfItsOwn) {
  we_hold(0);
  waits("bob").last_release = Instant(2s);
  waits("ada", 2).last_release = Instant(1s);
  EXPECT_THAT(owed(), ElementsAre("1 ada", "2 ada", "3 bob"));
}

TEST_F(WithColleagues, OnOneSharedCardTheSmallerPartComesFirst) {
  reading.cards.resize(1);
  we_hold(0, 12_GiB);
  holds("ada", 0, 6_GiB);
  waits("ada", 1, 6_GiB).last_release = Instant(1s);
  EXPECT_THAT(owed(), ElementsAre("0 ada"));
  reading.ledger.claims[0].wants[0].cards[0].stated = 20_GiB;  // Its own job is in the way of that.
  EXPECT_THAT(owed(), IsEmpty());
}

TEST_F(WithColleagues, AJobClaimsOnlyWhatItCouldUseAndOnlyIfNothingElseHoldsItBack) {
  for (const int card : {0, 1}) holds("ada", card);
  we_hold(2);
  lists(3, {.pid = 9, .memory = 8_GiB, .other_account = true, .name = "python"});
  EXPECT_EQ(want({.gpus = 1}), (Want{1, {{"GPU-a"}, {"GPU-b"}, {"GPU-c"}}}));
  EXPECT_EQ(want({.gpus = 3}), std::nullopt);
  EXPECT_EQ(want({.gpus = 1, .cpus = 9}), std::nullopt);
}

TEST_F(WithColleagues, AReasonNamesEachOwnerOnce) {
  for (const int card : {0, 2}) holds("ada", card);
  we_hold(1);
  waits("bob");
  EXPECT_EQ(message_of(std::get<Wait>(place(read(), {.gpus = 1}))),
            "needs a whole GPU; GPU 1 is held by job 1; GPUs 0 and 2 are held by ada; "
            "GPU 3 is left for bob, who waits too and holds fewer GPUs");
}

TEST_F(WithColleagues, ALeaseCountsAsTheLargerOfItsReservationAndItsOwnProcesses) {
  holds("ada", 0, 10_GiB, 7);
  lists(0, {.pid = 9, .memory = 8_GiB, .utilization = 99, .other_account = true, .name = "train", .mark = 7});
  EXPECT_EQ(read().cards[0].free(), 14_GiB);
  EXPECT_FALSE(read().cards[0].foreign.busy);
  lists(0, {.pid = 10, .memory = 3_GiB, .other_account = true, .name = "loader", .mark = 7});
  EXPECT_EQ(read().cards[0].free(), 13_GiB);
  lists(0, {.pid = 11, .memory = 1_GiB, .other_account = true, .name = "notebook"});
  EXPECT_EQ(read().cards[0].free(), 12_GiB);
  EXPECT_TRUE(read().cards[0].foreign.busy);
}

TEST_F(WithColleagues, MemoryThatWasThereBeforeALeaseIsNotTakenForItsJob) {
  lists(0, {.pid = 9, .memory = 2_GiB, .visible = false});
  read();
  holds("ada", 0, 10_GiB);
  EXPECT_EQ(read().cards[0].free(), 12_GiB);
  lists(0, {.pid = 10, .memory = 9_GiB, .visible = false});
  EXPECT_EQ(read().cards[0].free(), 12_GiB);
  EXPECT_FALSE(read().cards[0].foreign.busy);
}

}  // namespace
}  // namespace gpuherd::core
