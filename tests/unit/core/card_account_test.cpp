#include "core/card_account.hpp"

#include <gmock/gmock.h>

#include "core/world.hpp"

namespace gpuherd::core {
namespace {

constexpr JobId one{1};
constexpr JobId two{2};

GpuProcess of_job(JobId job, int pid, Bytes memory) { return {.pid = pid, .memory = memory, .job = job}; }

/// A process as a container sees it: by the host's pid, which names nothing there.
GpuProcess from_the_host(int pid, Bytes memory) {
  return {.pid = pid, .memory = memory, .utilization = 0, .visible = false};
}

/// Follows a card of 24 GiB.
class Accounting : public testing::Test {
 protected:
  const ForeignUse& lists(const std::vector<GpuProcess>& processes, Bytes unlisted = {}) {
    card.processes = processes;
    for (const GpuProcess& process : processes) unlisted += process.memory.value_or(Bytes{});
    return observe(unlisted);
  }

  const ForeignUse& holds(Bytes used) {
    card.processes.reset();
    return observe(used);
  }

  void start(JobId job, Bytes reserved) { tenants.push_back({.job = job, .reserved = reserved}); }

  void end_all() {
    tenants.clear();
    account.vacate(now);
  }

  CardReading card = empty_card(0);
  std::vector<Tenant> tenants;
  bool pids_match = false;
  Instant now;
  CardAccount account;

 private:
  const ForeignUse& observe(Bytes used) {
    card.used = used;
    account.observe(card, tenants, pids_match, now);
    return account.foreign();
  }
};

TEST_F(Accounting, TellsOurJobsFromStrangers) {
  start(one, 8_GiB);
  start(two, 8_GiB);
  const ForeignUse foreign =
      lists({of_job(one, 10, 2_GiB), of_job(one, 11, 3_GiB), stranger(20, 1_GiB), stranger(21, 2_GiB)});
  EXPECT_EQ(foreign.memory, 3_GiB);
  EXPECT_EQ(foreign.largest, (Stranger{21, "python", ""}));
  EXPECT_EQ(account.use_of(one), 5_GiB);
  EXPECT_EQ(account.use_of(two), std::nullopt);
  EXPECT_TRUE(account.may_be_open(one));
  EXPECT_FALSE(account.may_be_open(two));
}

TEST_F(Accounting, ADesktopOrOnesOwnIdleNotebookOnlyTakesMemory) {
  GpuProcess desktop = stranger(20, 7_GiB, 60);
  desktop.compute = false;
  desktop.other_account = true;
  EXPECT_FALSE(lists({desktop}).has_context);
  const ForeignUse foreign = lists({desktop, stranger(21, 6_GiB)});
  EXPECT_EQ(foreign.memory, 13_GiB);
  EXPECT_TRUE(foreign.has_context);
  EXPECT_FALSE(foreign.busy);
}

TEST_F(Accounting, IsBusyWhenStrangersWorkOrHoldAQuarter) {
  EXPECT_EQ(lists({stranger(20, 1_GiB, 90)}).load, 90);
  EXPECT_TRUE(account.foreign().busy);
  EXPECT_FALSE(lists({stranger(20, 1_GiB, 3)}).busy);
  EXPECT_TRUE(lists({stranger(20, 3_GiB), stranger(21, 3_GiB + 1_MiB)}).busy);
}

TEST_F(Accounting, IsBusyWhenAnotherAccountHoldsMoreThanAContext) {
  GpuProcess colleague = stranger(20, 256_MiB);
  colleague.other_account = true;
  colleague.owner = "uid 1001";
  EXPECT_FALSE(lists({colleague}).busy);
  colleague.memory = 257_MiB;
  EXPECT_TRUE(lists({colleague}).busy);
  EXPECT_EQ(account.foreign().largest->owner, "uid 1001");
}

TEST_F(Accounting, AStrayOfAnotherJobTakesMemoryButIsNotBusy) {
  const ForeignUse foreign = lists({of_job(two, 10, 7_GiB)});
  EXPECT_EQ(foreign.memory, 7_GiB);
  EXPECT_TRUE(foreign.has_context);
  EXPECT_FALSE(foreign.busy);
}

TEST_F(Accounting, OurOwnLoadIsNotBlamedOnAStranger) {
  const GpuProcess notebook{.pid = 20, .memory = 1_GiB};
  EXPECT_FALSE(lists({notebook}).busy);
  start(one, 8_GiB);
  card.utilization = 100;
  EXPECT_FALSE(lists({notebook, of_job(one, 10, 4_GiB)}).busy);
  end_all();
  EXPECT_TRUE(lists({notebook}).busy);
}

TEST_F(Accounting, WithNoListForeignUseIsTheBaselinePlusAnyExcess) {
  EXPECT_EQ(holds(2_GiB).memory, 2_GiB);
  start(one, 8_GiB);
  start(two, 4_GiB);
  EXPECT_EQ(holds(14_GiB).memory, 2_GiB);
  EXPECT_EQ(holds(17_GiB).memory, 5_GiB);
  EXPECT_EQ(account.use_of(one), std::nullopt);
}

TEST_F(Accounting, WithNoListAJobAloneIsMeasuredByTheRise) {
  holds(2_GiB);
  start(one, 22_GiB);
  holds(2_GiB + 10_MiB);
  EXPECT_FALSE(account.may_be_open(one));
  holds(7_GiB);
  EXPECT_TRUE(account.may_be_open(one));
  EXPECT_EQ(account.use_of(one), 5_GiB);
}

TEST_F(Accounting, WithNoListTheCardsOwnFiguresShowThatItIsBusy) {
  card.utilization = 80;
  EXPECT_FALSE(holds(100_MiB).busy);
  EXPECT_TRUE(holds(1_GiB).busy);
  card.utilization = 0;
  EXPECT_FALSE(holds(1_GiB).busy);
  EXPECT_TRUE(holds(7_GiB).busy);
}

TEST_F(Accounting, InAContainerANewHostPidMayBeOurOwnJob) {
  lists({from_the_host(900, 1_GiB)});
  start(one, 12_GiB);
  const ForeignUse foreign = lists({from_the_host(900, 2_GiB), from_the_host(901, 10_GiB)});
  EXPECT_EQ(foreign.memory, 2_GiB);
  EXPECT_FALSE(foreign.busy);
  EXPECT_EQ(account.use_of(one), 10_GiB);
}

TEST_F(Accounting, WherePidsMatchAHiddenProcessIsAStranger) {
  pids_match = true;
  start(one, 12_GiB);
  EXPECT_EQ(lists({from_the_host(901, 10_GiB)}).memory, 10_GiB);
  EXPECT_EQ(account.use_of(one), std::nullopt);
}

TEST_F(Accounting, AnEndedJobsMemoryIsReleasingNotBusy) {
  start(one, 24_GiB);
  lists({of_job(one, 10, 20_GiB)});
  end_all();
  EXPECT_EQ(lists({from_the_host(10, 20_GiB)}).releasing, 20_GiB);
  EXPECT_FALSE(account.foreign().busy);
  EXPECT_EQ(lists({}, 12_GiB).releasing, 12_GiB);
  EXPECT_EQ(lists({}).memory, Bytes{});
  EXPECT_EQ(lists({}, 12_GiB).releasing, Bytes{}) << "what comes after the release is someone else's";
}

TEST_F(Accounting, MemoryThatNeverComesBackBecomesForeign) {
  holds({});
  start(one, 24_GiB);
  holds(20_GiB);
  end_all();
  now += 29s;
  EXPECT_EQ(holds(20_GiB).releasing, 20_GiB);
  now += 1s;
  EXPECT_EQ(holds(20_GiB).releasing, Bytes{});
  EXPECT_TRUE(account.foreign().busy);
}

TEST_F(Accounting, TheHostsUseOfUnifiedMemoryIsNotBusy) {
  card.unified = true;
  EXPECT_EQ(lists({}, 12_GiB).memory, 12_GiB);
  EXPECT_FALSE(account.foreign().busy);
}

}  // namespace
}  // namespace gpuherd::core
