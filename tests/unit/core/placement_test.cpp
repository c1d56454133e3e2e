#include "core/placement.hpp"

#include <gmock/gmock.h>

#include "core/admission.hpp"
#include "core/world.hpp"

namespace gpuherd::core {
namespace {

using testing::HasSubstr;
using testing::StartsWith;
using Ids = std::vector<std::string>;
using Jobs = std::vector<JobId>;

Demand demand(const Options& options) {
  Needs needs = request_with(options).needs;
  needs.gpus = needs.gpus.value_or(1);
  return demand_of(needs);
}

/// Eight cores, 64 GiB of RAM, and at first one card of 24 GiB.
class OnAMachine : public testing::Test {
 protected:
  OnAMachine() { add_cards(1); }

  void add_cards(int count, Bytes capacity = 24_GiB) {
    for (int i = 0; i < count; ++i) {
      readings.push_back(empty_card(static_cast<int>(readings.size()), capacity));
      resources.cards.push_back({.reading = &readings.back()});
    }
  }

  /// Gives a running job the whole card, or else a share of it.
  void give(std::size_t card, int job, std::optional<Bytes> share = std::nullopt) {
    resources.cards[card].tenants.push_back(
        {.job = JobId{job}, .reserved = share.value_or(24_GiB), .whole = !share});
  }

  ForeignUse& foreign(std::size_t card) { return resources.cards[card].foreign; }

  std::deque<CardReading> readings;
  Resources resources{.driver = {DriverState::ok}, .cpus = 8, .mem = 64_GiB};
};

class Placement : public OnAMachine {
 protected:
  std::vector<Grant> grants(const Options& options) { return std::get<0>(place(resources, demand(options))); }

  /// "on 0 2", or why it waits.
  std::string where(const Options& options = {}) {
    const auto placed = place(resources, demand(options));
    if (const Wait* wait = std::get_if<Wait>(&placed)) return message_of(*wait);
    std::string cards = "on";
    for (const Grant& grant : std::get<0>(placed)) cards += strfmt(" {}", grant.index);
    return cards;
  }
};

TEST_F(Placement, AWholeCardIsAllThatIsFreeOnIt) {
  foreign(0).memory = 1_GiB;
  EXPECT_EQ(grants({}), (std::vector<Grant>{{"GPU-a", 0, 23_GiB, true}}));
  EXPECT_EQ(grants({{"vram", "auto"}}), grants({}));
}

TEST_F(Placement, AStatedShareIsReservedExactly) {
  EXPECT_EQ(grants({{"vram", "8G"}}), (std::vector<Grant>{{"GPU-a", 0, 8_GiB, false}}));
  EXPECT_EQ(grants({{"vram", "25%"}}).at(0).reserved, 6_GiB);
}

TEST_F(Placement, AWholeCardIsNeverSharedEitherWay) {
  add_cards(1);
  give(0, 1);
  give(1, 2, 1_GiB);
  EXPECT_EQ(where(), "needs a whole GPU; GPUs 0 and 1 are held by jobs 1 and 2");
  EXPECT_EQ(where({{"vram", "6G"}, {"gpu_ids", "0"}}), "needs 6 GiB; GPU 0 is held by job 1");
}

TEST_F(Placement, CountsAReservationBeforeTheJobAllocates) {
  give(0, 1, 16_GiB);
  EXPECT_EQ(where({{"vram", "8G"}}), "on 0");
  EXPECT_EQ(where({{"vram", "9G"}}), "needs 9 GiB; GPU 0 has 8 GiB free beside job 1");
}

TEST_F(Placement, CountsUseThatIsPastTheReservationAndForeignUse) {
  give(0, 1, 4_GiB);
  resources.cards[0].tenants[0].used = 15_GiB;
  foreign(0) = {.memory = 3_GiB, .largest = Stranger{42, "python", ""}};
  EXPECT_EQ(where({{"vram", "6G"}}), "on 0");
  EXPECT_EQ(
      where({{"vram", "7G"}}),
      "needs 7 GiB; GPU 0 has 6 GiB free beside job 1 and 3 GiB of foreign use, led by process 42 (python)");
}

TEST_F(Placement, TakesABusyCardOnlyIfAllowedAndThenLast) {
  foreign(0) = {.memory = 2_GiB, .load = 90, .busy = true, .largest = Stranger{42, "python", "uid 1001"}};
  EXPECT_EQ(where(),
            "needs a whole GPU; GPU 0 is busy with process 42 (python, of uid 1001): 2 GiB at 90% load "
            "(--use-busy-gpus joins it)");
  EXPECT_EQ(where({{"use_busy_gpus", "true"}}), "on 0");
  add_cards(1, 8_GiB);
  give(1, 1, 4_GiB);
  EXPECT_EQ(where({{"use_busy_gpus", "true"}, {"vram", "2G"}}), "on 1");
}

TEST_F(Placement, NeverSharesACardInExclusiveMode) {
  readings[0].exclusive = true;
  EXPECT_EQ(where({{"vram", "1G"}}), "on 0");
  foreign(0) = {.memory = 80_MiB, .has_context = true, .largest = Stranger{42}};
  EXPECT_EQ(where({{"use_busy_gpus", "true"}}),
            "needs a whole GPU; GPU 0 is in exclusive mode and open in process 42");
  foreign(0) = {};
  give(0, 1, 1_GiB);
  EXPECT_EQ(where({{"vram", "1G"}}), "needs 1 GiB; GPU 0 is held by job 1");
}

TEST_F(Placement, GivesEachCardsOwnReason) {
  add_cards(2);
  add_cards(1, 8_GiB);
  readings[0].fault = "it has fallen off the bus";
  readings[1].unusable = "its compute mode is prohibited";
  readings[2].used.reset();
  EXPECT_EQ(where({{"vram", "10G"}}),
            "needs 10 GiB; GPU 0 is out of service: it has fallen off the bus; GPU 1 is out of service: its "
            "compute mode is prohibited; GPU 2 does not report its memory, so it cannot be shared; GPU 3 has "
            "only 8 GiB in all");
  EXPECT_EQ(where({{"gpu_ids", "2"}}), "on 2");
}

TEST_F(Placement, AWholeCardWaitsForMemoryThatIsAboutToComeBack) {
  foreign(0) = {.memory = 10_GiB, .releasing = 10_GiB};
  EXPECT_EQ(where(), "needs a whole GPU; GPU 0 is still releasing 10 GiB of an ended job");
  EXPECT_EQ(where({{"vram", "14G"}}), "on 0");
  EXPECT_THAT(where({{"vram", "15G"}}),
              HasSubstr("14 GiB free beside 10 GiB that an ended job is releasing"));
}

TEST_F(Placement, PrefersAnEmptyCardAndThenTheTightestFit) {
  add_cards(2);
  give(0, 1, 4_GiB);
  give(1, 2, 16_GiB);
  EXPECT_EQ(where({{"vram", "6G"}}), "on 2");
  give(2, 3, 20_GiB);
  EXPECT_EQ(where({{"vram", "6G"}}), "on 1");
}

TEST_F(Placement, AWholeCardIsTheLargestGiveOrTakeNoise) {
  add_cards(1);
  foreign(0).memory = 20_MiB;
  EXPECT_EQ(where(), "on 0");
  add_cards(1, 48_GiB);
  EXPECT_EQ(where(), "on 2");
}

TEST_F(Placement, SeveralCardsAreTheClosestLinkedAmongTheEmpty) {
  add_cards(3);
  readings[0].distances = {0, 5, 3, 5};
  readings[1].distances = {5, 0, 5, 1};
  readings[2].distances = {3, 5, 0, 5};
  readings[3].distances = {5, 1, 5, 0};
  EXPECT_EQ(where({{"gpus", "2"}}), "on 1 3");
  give(3, 1, 1_GiB);
  EXPECT_EQ(where({{"gpus", "2"}, {"vram", "4G"}}), "on 0 2");
  EXPECT_EQ(where({{"gpus", "4"}}), "needs 4 whole GPUs, and only 3 can take it; GPU 3 is held by job 1");
}

TEST_F(Placement, KeepsToTheCardsThatItMayUse) {
  add_cards(2);
  EXPECT_EQ(where({{"gpu_ids", "2"}}), "on 2");
  EXPECT_EQ(where({{"gpu_ids", "gpu-B"}}), "on 1");
  EXPECT_EQ(where({{"gpu_ids", "GPU-gone"}}), "needs a whole GPU; the driver lists 0 GPUs that it may use");
}

TEST_F(Placement, BudgetsCoresAndRam) {
  resources.take(JobId{1}, {.cpus = 8, .mem = 60_GiB}, {});
  EXPECT_EQ(where(), "on 0");
  EXPECT_EQ(where({{"gpus", "0"}}), "needs 1 core; 0 of 8 free");
  EXPECT_EQ(where({{"mem", "5G"}}), "needs 5 GiB of RAM; 4 GiB of 64 GiB is unreserved");
}

TEST_F(Placement, OnlyGpuJobsWaitForTheDriver) {
  resources.driver = {DriverState::failed, "the driver and its library do not match"};
  EXPECT_EQ(where(), "needs a GPU; the driver and its library do not match");
  EXPECT_EQ(where({{"gpus", "0"}}), "on");
}

class InLine : public OnAMachine {
 protected:
  Line::Ticket enter(int job, const Options& options, int priority = 0) {
    return line.enter(JobId{job}, priority, demand(options), Instant());
  }

  Jobs chosen_after(Duration waited) {
    Jobs jobs;
    for (const Line::Choice& choice : line.pass(resources, Instant(waited))) jobs.push_back(choice.job);
    return jobs;
  }

  Line line;
};

TEST_F(InLine, OrderIsByPriorityAndThenAgeAcrossDemands) {
  enter(1, {{"vram", "6G"}}, -1);
  enter(2, {{"vram", "8G"}});
  enter(3, {{"vram", "6G"}});
  enter(4, {{"vram", "8G"}}, 5);
  EXPECT_EQ(chosen_after(0s), (Jobs{JobId{4}, JobId{2}, JobId{3}}));
}

TEST_F(InLine, AJobThatLeavesTakesOnlyItself) {
  const Line::Ticket first = enter(1, {});
  const Line::Ticket second = enter(2, {});
  enter(3, {{"gpus", "0"}});
  line.leave(first);
  EXPECT_EQ(chosen_after(0s), (Jobs{JobId{2}, JobId{3}}));
  EXPECT_TRUE(line.wants_gpus());
  line.leave(second);
  EXPECT_FALSE(line.wants_gpus());
}

TEST_F(InLine, SmallJobsPassABlockedOneForTenMinutes) {
  give(0, 1, 8_GiB);
  enter(2, {});
  const Line::Ticket small = enter(3, {{"vram", "4G"}});
  enter(4, {{"gpus", "0"}});
  EXPECT_EQ(chosen_after(10min - 1us), (Jobs{JobId{3}, JobId{4}}));
  EXPECT_EQ(chosen_after(10min), Jobs{JobId{4}});
  EXPECT_EQ(message_of(small.wait()), "needs 4 GiB; GPU 0 is kept for job 2, which is ahead in line");
}

TEST_F(InLine, PatienceCountsFromAJobsTurnAndGrowsWithItsWait) {
  const Line::Ticket older = enter(1, {{"vram", "8G"}});
  enter(2, {});
  enter(3, {{"vram", "4G"}});
  EXPECT_EQ(chosen_after(10h), (Jobs{JobId{1}, JobId{3}}));
  line.leave(older);
  give(0, 1, 8_GiB);
  EXPECT_EQ(chosen_after(11h - 1us), Jobs{JobId{3}});
  EXPECT_EQ(chosen_after(11h), Jobs{});
}

TEST_F(InLine, AMoreUrgentJobDoesNotRenewABlockedOnesPatience) {
  enter(1, {});
  enter(2, {{"vram", "4G"}});
  enter(3, {{"vram", "8G"}}, 5);
  EXPECT_EQ(chosen_after(10min), Jobs{JobId{3}});
}

TEST_F(InLine, KeepsOnlyAsManyCardsAsTheBlockedJobNeeds) {
  add_cards(2);
  give(0, 1, 8_GiB);
  give(1, 2, 4_GiB);
  enter(3, {{"gpus", "2"}});
  enter(4, {{"vram", "4G"}});
  const std::vector<Line::Choice> chosen = line.pass(resources, Instant(10min));
  ASSERT_EQ(chosen.size(), 1);
  EXPECT_EQ(chosen[0].gpus.at(0).index, 0);
}

TEST_F(InLine, KeepsCoresToo) {
  resources.cpus_taken = 4;
  enter(1, {{"gpus", "0"}, {"cpus", "8"}});
  const Line::Ticket small = enter(2, {{"gpus", "0"}});
  EXPECT_EQ(chosen_after(10min), Jobs{});
  EXPECT_EQ(message_of(small.wait()),
            "needs 1 core; 0 of 8 free, with room kept for job 1, which is ahead in line");
}

TEST_F(InLine, KeepsNothingForAJobThatForeignUseBlocks) {
  foreign(0).memory = 5_GiB;
  enter(1, {{"vram", "20G"}});
  enter(2, {{"vram", "4G"}});
  EXPECT_EQ(chosen_after(1h), Jobs{JobId{2}});
}

class Admission : public OnAMachine {
 protected:
  Result<Needs> settle(const Options& options, std::vector<std::string> environment = {}) {
    return settle_needs(request_with(options).needs, {.environment = std::move(environment)}, resources);
  }

  std::string refusal(const Options& options, std::vector<std::string> environment = {}) {
    const Result<Needs> needs = settle(options, std::move(environment));
    if (needs) return "admitted";
    EXPECT_EQ(needs.error().kind, Error::Kind::bad_input);
    return needs.error().message;
  }
};

TEST_F(Admission, TheDefaultIsOneGpuWhereThereIsADriverEvenABrokenOne) {
  EXPECT_EQ(settle({})->gpus, 1);
  resources = {.driver = {DriverState::failed}};
  EXPECT_EQ(settle({})->gpus, 1);
  EXPECT_EQ(refusal({{"gpus", "9"}}), "admitted");
  resources.driver = {DriverState::absent};
  EXPECT_EQ(settle({})->gpus, 0);
}

TEST_F(Admission, NeverFallsBackToTheCpu) {
  resources = {.driver = {DriverState::absent, "There is no driver."}};
  for (const Options& options : {Options{{"gpus", "1"}}, {{"vram", "1G"}}, {{"gpu_ids", "0"}}})
    EXPECT_THAT(refusal(options), StartsWith("the job needs a GPU. There is no driver. With"));
}

TEST_F(Admission, RefusesWhatCouldNeverBeMet) {
  add_cards(1, 8_GiB);
  EXPECT_THAT(refusal({{"gpus", "3"}}), StartsWith("the job needs 3 GPUs, but this machine has 2."));
  EXPECT_THAT(refusal({{"vram", "25G"}}), HasSubstr("this machine has no GPU with more than 24 GiB"));
  EXPECT_THAT(refusal({{"vram", "9G"}, {"gpu_ids", "1"}}),
              HasSubstr("--gpu-ids allows no GPU with more than 8 GiB"));
  EXPECT_THAT(refusal({{"vram", "9G"}, {"gpus", "2"}}), HasSubstr("this machine has only 1 that large"));
  EXPECT_THAT(refusal({{"gpu_ids", "7"}}), HasSubstr("there is no GPU 7"));
  EXPECT_THAT(refusal({{"gpu_ids", "GPU-"}}), HasSubstr("matches several GPUs"));
  EXPECT_THAT(refusal({{"cpus", "9"}}), HasSubstr("needs 9 cores, but the budget is 8"));
  EXPECT_THAT(refusal({{"mem", "65G"}}), HasSubstr("needs 65 GiB of RAM"));
  readings[1].unusable = "it is in MIG mode";
  EXPECT_THAT(refusal({{"gpus", "2"}}), HasSubstr("1 usable; GPU 1 is unusable: it is in MIG mode"));
}

TEST_F(Admission, LetsThroughWhatOnlyHasToWait) {
  give(0, 1);
  readings[0].fault = "it is lost";
  EXPECT_EQ(refusal({{"vram", "24G"}}), "admitted");
}

TEST_F(Admission, NamesCardsByUuid) {
  add_cards(2);
  EXPECT_EQ(settle({{"gpu_ids", "2,gpu-a,0"}})->gpu_ids, (Ids{"GPU-c", "GPU-a"}));
}

TEST_F(Admission, HeedsTheCallersDeviceListUnlessTheCallerIsAJob) {
  add_cards(2);
  EXPECT_EQ(settle({}, {"CUDA_VISIBLE_DEVICES=1,9,0"})->gpu_ids, Ids{"GPU-b"});
  EXPECT_EQ(settle({{"gpu_ids", "2"}}, {"CUDA_VISIBLE_DEVICES=1"})->gpu_ids, Ids{"GPU-c"});
  EXPECT_EQ(settle({}, {"CUDA_VISIBLE_DEVICES=1", "GPUHERD_JOB_ID=4"})->gpu_ids, Ids{});
  EXPECT_THAT(refusal({}, {"CUDA_VISIBLE_DEVICES="}), HasSubstr("CUDA_VISIBLE_DEVICES='' allows 0. Unset"));
}

TEST(VisibleDevices, AreReadAsCudaReadsThem) {
  EXPECT_EQ(visible_devices("0, 2"), (Ids{"0", "2"}));
  EXPECT_EQ(visible_devices("1gpu2,-1,3"), Ids{"1"});
  EXPECT_EQ(visible_devices("GPU-a,1"), Ids{"GPU-a"});
  EXPECT_EQ(visible_devices("0,1,0"), Ids{});
  EXPECT_EQ(visible_devices(""), Ids{});
}

// The store keeps a request as its options, and cannot load a job whose options are refused.
TEST_F(Admission, SettlesOnlyOnIdsThatCanBeReadBack) {
  readings[0].uuid = "36baf986-26a8-5222-9d8b-823d8d219451";
  Request read_back;
  EXPECT_TRUE(set_options(read_back, options_of({.needs = *settle({{"gpu_ids", "0"}})})));
}

}  // namespace
}  // namespace gpuherd::core
