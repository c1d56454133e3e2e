#include "gpu/reader.hpp"

#include <pwd.h>
#include <unistd.h>

#include <utility>
#include <vector>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "base/text.hpp"
#include "gpu/diagnosis.hpp"
#include "gpu/limits.hpp"
#include "gpu/process_list.hpp"
#include "gpu/simulated_machine.hpp"
#include "gpu/wire.hpp"

namespace gpuherd::gpu {
namespace {

using nvml::Code;
using std::nullopt;
using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Optional;

class Reading : public testing::Test, protected SimulatedMachine {
 protected:
  /// What the daemon would get.
  Snapshot read() { return *decode(encode(reader->read(now))); }
  Device card(int index) { return read().devices.at(index); }

  std::optional<Reader> reader{library()};
  Instant now;
};

TEST_F(Reading, GivesEachCardsFiguresWithoutTheReserve) {
  run("init 8G 48G reserve=500M");
  run("set 1 name=Big");
  run("foreign 1 memory=18G load=90");
  const Snapshot snapshot = read();
  EXPECT_EQ(snapshot.state, DriverState::ok);
  EXPECT_EQ(snapshot.driver_version, "580.00.00");
  EXPECT_GT(snapshot.host_available, 0_MiB);
  EXPECT_GT(snapshot.host_total, snapshot.host_available);
  EXPECT_EQ(snapshot.devices.at(0).used, 0_MiB);

  const Device& big = snapshot.devices.at(1);
  EXPECT_EQ(big.index, 1);
  EXPECT_EQ(big.uuid, parse_json(run("show"))->at("cards").at(1).value("uuid", ""));
  EXPECT_EQ(big.name, "Big");
  EXPECT_EQ(big.total, 48_GiB);
  EXPECT_EQ(big.reserved, 500_MiB);
  EXPECT_EQ(big.used, 18_GiB);
  EXPECT_EQ(big.utilization, 90);
  EXPECT_EQ(big.fault, nullopt);
}

TEST_F(Reading, NeedsOnlyTheRequiredCalls) {
  run("init 8G 8G reserve=500M");
  run("foreign 0 memory=1G load=90");
  reader.emplace(library("minimal/libnvidia-ml.so.1"));
  const Device seen = card(0);
  EXPECT_THAT(seen.uuid, testing::StartsWith("GPU-"));
  EXPECT_EQ(
      seen,
      (Device{.uuid = seen.uuid, .name = "Simulated GPU 8 GiB", .total = 8_GiB, .used = 1_GiB + 500_MiB}));
}

TEST_F(Reading, LeavesUnsupportedReadingsUnknown) {
  run("init 8G 8G");
  run("set 0 unsupported=reserve,utilization,process-memory,process-utilization");
  run("set 1 unsupported=processes");
  run("foreign 0 memory=1G load=90 pid=5000001");
  const Device sparse = card(0);
  EXPECT_EQ(sparse.reserved, nullopt);
  EXPECT_EQ(sparse.used, 1_GiB);
  EXPECT_EQ(sparse.utilization, nullopt);
  EXPECT_THAT(sparse.processes, Optional(ElementsAre(Process{.pid = 5'000'001})));
  EXPECT_EQ(card(1).processes, nullopt);
}

TEST_F(Reading, TakesACardWithNoMemoryOfItsOwnAsUnified) {
  run("init 8G 0G");
  run("set 0 unified=yes");
  run("foreign 0 memory=1G");
  for (const Device& device : read().devices) {
    EXPECT_TRUE(device.unified);
    EXPECT_EQ(device.total, nullopt);
    EXPECT_EQ(device.used, nullopt);
    EXPECT_EQ(device.fault, nullopt);
  }
  EXPECT_EQ(card(0).processes->at(0).memory, 1_GiB);
}

TEST_F(Reading, FollowsChangesOfMode) {
  run("init 8G");
  EXPECT_EQ(card(0).mode, ComputeMode::shared);
  run("set 0 mode=exclusive");
  EXPECT_EQ(card(0).mode, ComputeMode::exclusive);
  run("set 0 mode=prohibited");
  EXPECT_EQ(card(0).mode, ComputeMode::prohibited);
  run("set 0 mig=yes");
  EXPECT_TRUE(card(0).mig);
  EXPECT_FALSE(card(0).unified);
  EXPECT_EQ(card(0).fault, nullopt);
}

TEST_F(Reading, ListsEachProcessOnce) {
  run("init 8G");
  run("foreign 0 pid=5000004 kind=mps memory=400M load=30");
  run("foreign 0 pid=5000003 kind=both memory=300M");
  run("foreign 0 pid=5000002 kind=graphics memory=200M load=5");
  run("foreign 0 pid=0 memory=100M");
  EXPECT_THAT(card(0).processes, Optional(ElementsAre(Process{5'000'002, 200_MiB, 5, false},
                                                      Process{5'000'003, 300_MiB, 0, true},
                                                      Process{5'000'004, 400_MiB, 30, true})));
}

TEST_F(Reading, CallsAProcessIdleWhenTheDriverHasNoSamples) {
  run("init 8G");
  run("foreign 0 memory=1G");
  EXPECT_EQ(card(0).processes->at(0).utilization, 0);
}

TEST_F(Reading, KnowsWhoIsBehindAPid) {
  const Mark mark = random_mark();
  ASSERT_TRUE(wear_mark(mark));
  run("init 8G");
  run(strfmt("foreign 0 pid={}", ::getpid()));
  const Process self = card(0).processes->at(0);
  EXPECT_TRUE(self.visible);
  EXPECT_TRUE(self.own_account);
  EXPECT_EQ(self.name, "unit_gpu");
  EXPECT_EQ(self.mark, mark);
  const passwd* account = ::getpwuid(::getuid());
  EXPECT_EQ(self.owner, account != nullptr ? account->pw_name : "uid " + std::to_string(::getuid()));
}

TEST_F(Reading, KeepsALostCardsPlaceUntilItReturns) {
  run("init 8G 16G 24G");
  const std::vector<Device> before = read().devices;
  run("set 1 lost=yes");
  const std::vector<Device> during = read().devices;
  EXPECT_THAT(during.at(1).fault, Optional(HasSubstr("GPU is lost")));
  EXPECT_EQ(during.at(1).uuid, before.at(1).uuid);
  EXPECT_EQ(during.at(1).total, nullopt);
  EXPECT_EQ(during.at(2).total, 24_GiB);
  EXPECT_EQ(during.at(2).fault, nullopt);
  run("set 1 lost=no");
  EXPECT_EQ(read().devices, before);
}

TEST_F(Reading, StartsANewSessionNowAndThenWhileACardIsSilent) {
  run("init 8G 8G");
  read();
  run("set driver version=600.00");
  now += reconnect_after;
  EXPECT_EQ(read().driver_version, "580.00.00");
  run("set 1 denied=yes");
  EXPECT_THAT(card(1).fault, Optional(HasSubstr("Insufficient Permissions")));
  EXPECT_EQ(read().driver_version, "600.00");
}

TEST_F(Reading, HoldsACardAfterADeviceXidUntilItHasBeenQuiet) {
  run("init 8G 8G");
  read();
  run("set 0 xid=31");
  run("set 1 xid=48");
  EXPECT_EQ(card(0).fault, nullopt);
  now += xid_quiet_time - 1s;
  EXPECT_THAT(card(1).fault, Optional(HasSubstr("Xid 48")));
  now += 1s;
  EXPECT_EQ(card(1).fault, nullopt);
}

TEST_F(Reading, DoesNotCountSilenceAsQuiet) {
  run("init 8G");
  read();
  run("set 0 xid=79 lost=yes");
  read();
  now += 2 * xid_quiet_time;
  EXPECT_THAT(card(0).fault, Optional(AllOf(HasSubstr("GPU is lost"), HasSubstr("Xid 79"))));
  run("set 0 lost=no");
  EXPECT_THAT(card(0).fault, Optional(HasSubstr("Xid 79")));
  now += xid_quiet_time;
  EXPECT_EQ(card(0).fault, nullopt);
  run("set 0 xid=74");
  EXPECT_THAT(card(0).fault, Optional(HasSubstr("Xid 74")));
}

TEST_F(Reading, RanksLinksAndAsksForThemOnce) {
  run("init 8G 8G 8G 8G switch=1");
  run("set 0 nvlink=1");
  run("set 2 nvlink=1");
  run("set 3 switch=2");
  EXPECT_THAT(card(0).distances, ElementsAre(0, 3, 1, 7));
  run("set 2 nvlink=0");
  EXPECT_THAT(card(2).distances, ElementsAre(1, 3, 0, 7));
  run("set 1 lost=yes");
  EXPECT_THAT(card(0).distances, ElementsAre(0, 8, 3, 7));
  EXPECT_THAT(card(1).distances, IsEmpty());
}

TEST_F(Reading, RecoversFromADriverThatCouldNotStart) {
  run("init 8G");
  run("set driver init=mismatch");
  const Snapshot broken = read();
  EXPECT_EQ(broken.state, DriverState::failed);
  EXPECT_THAT(broken.message, AllOf(HasSubstr("version mismatch"), HasSubstr("reboot")));
  EXPECT_GT(broken.host_total, 0_MiB);
  run("set driver init=ok");
  EXPECT_EQ(card(0).total, 8_GiB);
}

TEST_F(Reading, NamesALibraryThatIsMissingOrLacksARequiredCall) {
  reader.emplace(library("missing.so"));
  EXPECT_THAT(read().message, HasSubstr("missing.so"));
  reader.emplace(library("libcuda.so.1"));
  EXPECT_EQ(read().state, DriverState::failed);
  EXPECT_THAT(read().message, HasSubstr("lacks nvmlInit_v2"));
}

TEST_F(Reading, BelievesNoGarbage) {
  run("init 8G garbage=yes");
  const Device seen = card(0);
  EXPECT_TRUE(is_utf8(seen.name));
  EXPECT_EQ(seen, (Device{.uuid = seen.uuid, .name = seen.name}));
}

TEST(Diagnosis, CallsADriverAbsentOnlyWithNoSignOfOne) {
  const auto state = [](Code code, Hardware hardware) { return diagnose({code, "words"}, hardware).state; };
  EXPECT_EQ(state(Code::library_not_found, {}), DriverState::absent);
  EXPECT_EQ(state(Code::library_not_found, {.card_on_bus = true}), DriverState::absent);
  EXPECT_EQ(state(Code::library_not_found, {.device_node = true}), DriverState::failed);
  EXPECT_EQ(state(Code::driver_not_loaded, {}), DriverState::absent);
  EXPECT_EQ(state(Code::driver_not_loaded, {.card_on_bus = true}), DriverState::failed);
  EXPECT_EQ(state(Code::version_mismatch, {}), DriverState::failed);
  EXPECT_EQ(state(Code{4321}, {}), DriverState::failed);
}

/// A driver whose list gains 100 processes after each of its first `growths` calls.
std::optional<std::vector<Process>> read_growing_list(int growths) {
  static unsigned length;
  static int growths_left;
  length = 1;
  growths_left = growths;
  nvml::Api api;
  api.compute_processes.function = [](nvml::Handle, unsigned* count, nvml::ProcessInfo* buffer) {
    const bool fits = std::exchange(*count, length) >= length;
    for (unsigned at = 0; fits && at < length; ++at) buffer[at] = {.pid = at + 1};
    if (growths_left-- > 0) length += 100;
    return fits ? Code::success : Code::insufficient_size;
  };
  return read_processes(api, nullptr, Time{});
}

TEST(ProcessList, CatchesUpWithAListThatGrows) { EXPECT_EQ(read_growing_list(2).value().size(), 201U); }

TEST(ProcessList, GivesUpOnOneThatNeverStops) { EXPECT_EQ(read_growing_list(1000), nullopt); }

Snapshot full_snapshot() {
  const Process process{77, 1_GiB, 40, false, true, true, "ada", "python", Mark{(1ULL << 52) + 1}};
  const Device first{0,     "GPU-a", "Ä",   "lost", true, ComputeMode::exclusive,
                     false, 8_GiB,   1_MiB, 2_GiB,  50,   std::vector{process},
                     {0, 1}};
  const Device second{.index = 1, .uuid = "GPU-b", .unified = true};
  return {DriverState::ok, "", "1.2", {first, second}, 64_GiB, 32_GiB};
}

TEST(Wire, CarriesEveryField) { EXPECT_EQ(*decode(encode(full_snapshot())), full_snapshot()); }

TEST(Wire, RefusesACardWithAnothersUuid) {
  Snapshot snapshot = full_snapshot();
  snapshot.devices[1].uuid = "GPU-a";
  const Device twin = decode(encode(snapshot))->devices.at(1);
  EXPECT_EQ(twin.uuid, "");
  EXPECT_THAT(twin.fault, Optional(HasSubstr("UUID")));
}

void expect_sound(const Device& device, std::size_t device_count) {
  const auto within = [](auto value, auto most) {
    return !value || (*value >= decltype(most){} && *value <= most);
  };
  const Bytes total = device.total.value_or(Bytes{});
  EXPECT_TRUE(within(device.total, max_bytes) && within(device.reserved, total));
  EXPECT_TRUE(within(device.used, total - device.reserved.value_or(Bytes{})));
  EXPECT_TRUE(within(device.utilization, 100));
  EXPECT_TRUE(device.distances.empty() || device.distances.size() == device_count);
  EXPECT_TRUE(device.name == printable(device.name) && device.name.size() < 5 * max_text_bytes);
  for (const Process& process : device.processes.value_or(std::vector<Process>{})) {
    EXPECT_TRUE(process.pid > 0 && within(process.memory, max_bytes) && within(process.utilization, 100));
  }
}

TEST(Wire, KeepsItsPromisesWhateverAFieldHolds) {
  const Json sound = *parse_json(encode(full_snapshot()));
  Json oddities = *parse_json(R"([null, -1, 0, 101, 1e300, 4294967295, 99999999999, 18446744073709551615,
                                  true, "", "\u001b[2J\n", [], [[]], {}, {"a": 1, "b": 2}])");
  oddities.push_back(std::string(6 * max_text_bytes, 'x'));
  const Json leaves = sound.flatten();
  for (const auto& leaf : leaves.items()) {
    for (Json::json_pointer place(leaf.key()); !place.empty(); place.pop_back()) {
      for (const Json& oddity : oddities) {
        SCOPED_TRACE(place.to_string() + " = " + clipped(json_text(oddity), 40));
        Json damaged = sound;
        damaged[place] = oddity;
        const Result<Snapshot> snapshot = decode(json_text(damaged));
        if (!snapshot) continue;
        for (const Device& device : snapshot->devices) expect_sound(device, snapshot->devices.size());
      }
    }
  }
}

}  // namespace
}  // namespace gpuherd::gpu
