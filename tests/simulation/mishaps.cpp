#include "simulation/mishaps.hpp"

#include "simulation/cards.hpp"
#include "simulation/disk.hpp"
#include "simulation/host.hpp"
#include "simulation/keepers.hpp"

namespace gpuherd::simulation {
namespace {

void happen(const std::string& what) {
  note("mishap: {}", what);
  count(what);
}

void suffer_for(Duration longest, const std::string& what, bool& trouble) {
  happen(what);
  trouble = true;
  agenda().after(dice().up_to(longest), [&trouble, what] {
    if (std::exchange(trouble, false)) note("over: {}", what);
  });
}

}  // namespace

/// Footprints are learned and pairings measured only in peace, so some runs have much more of it.
Mishaps::Mishaps(Daemon& daemon, Colleague& colleague)
    : daemon_(daemon), colleague_(colleague), longest_peace_(paced(dice().one_in(3) ? 15s : 4s)) {
  Host::get().set_hardiness(dice().one_in(3) ? 8 : 1);
  keep_striking();
}

Mishaps::~Mishaps() { Host::get().set_hardiness(std::nullopt); }

void Mishaps::keep_striking() {
  next_.after(dice().up_to(longest_peace_), [this] {
    keep_striking();
    strike();
  });
}

void Mishaps::strike() {
  Cards& cards = Cards::get();
  const int roll = dice().below(100);
  if (roll < 20) return start_stranger();
  if (roll < 38) return colleague_.want_a_card();
  if (roll < 52) return Keepers::get().kill_one();
  if (roll < 62) return fail_card();
  if (roll < 67) return suffer_for(paced(3s), "driver failures", cards.driver_failed);
  if (roll < 75) return suffer_for(5s, "full disks", Disk::get().full);
  if (roll < 80) {
    happen("driver hangs");
    cards.hung_until = agenda().now() + 3s + dice().up_to(paced(6s));
  } else if (roll < 88) {
    // Within the day for which a request's key is remembered.
    happen("clock jumps");
    agenda().set_wall_error(dice().up_to(12h) - 6h);
  } else if (roll < 92) {
    if (!daemon_.is_up()) return;
    happen("orderly stops");
    daemon_.stop();
  } else {
    reboot(/*power_cut=*/roll < 97);
  }
}

void Mishaps::start_stranger() {
  Cards& cards = Cards::get();
  const gpu::Process stranger{.pid = cards.new_pid(),
                              .memory = Bytes{(512_MiB).count * dice().between(1, dice().one_in(2) ? 8 : 32)},
                              .utilization = dice().one_in(3) ? 90 : 0,
                              .visible = true,
                              .own_account = !dice().one_in(3),
                              .owner = "grace",
                              .name = "notebook"};
  const int card = dice().any_of(cards.devices).index;
  if (!cards.hold(card, stranger)) return;
  note("a foreign process takes {} of GPU {}", *stranger.memory, card);
  count("foreign processes");
  agenda().after(dice().up_to(paced(20s)), [&cards, card, pid = stranger.pid] {
    note("a foreign process leaves GPU {}", card);
    cards.release(pid);
  });
}

void Mishaps::fail_card() {
  gpu::Device& card = dice().any_of(Cards::get().devices);
  note("GPU {} fails", card.index);
  count("card faults");
  card.fault = "it has fallen off the bus";
  agenda().after(dice().up_to(paced(8s)), [&card] { card.fault.reset(); });
}

void Mishaps::reboot(bool power_cut) {
  happen(power_cut ? "power cuts" : "reboots");
  Host::get().kill_daemon("with the machine");
  daemon_.stop();
  Keepers::get().reboot(power_cut);
  if (power_cut) Disk::get().lose_power();
  colleague_.leave();
}

}  // namespace gpuherd::simulation
