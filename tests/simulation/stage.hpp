#pragma once

#include "base/check.hpp"
#include "base/format.hpp"
#include "simulation/agenda.hpp"
#include "simulation/dice.hpp"
#include "simulation/journal.hpp"
#include "simulation/sabotage.hpp"

namespace gpuherd::simulation {

/// For a class of which there is one at a time. The daemon reaches the simulated world through plain
/// functions, such as `clock_gettime`, which can be handed no pointer.
template <typename Self>
class Sole {
 public:
  Sole(const Sole&) = delete;
  Sole& operator=(const Sole&) = delete;

  static bool exists() { return one_ != nullptr; }
  static Self& get() { return *static_cast<Self*>(one_); }

 protected:
  Sole() { GPUHERD_CHECK(std::exchange(one_, this) == nullptr); }
  ~Sole() { one_ = nullptr; }

 private:
  static inline Sole* one_ = nullptr;
};

struct Setup {
  std::uint64_t seed = 1;
  Sabotage sabotage = Sabotage::none;
  bool verbose = false;
};

/// What every part of one run shares.
struct Stage : Sole<Stage> {
  Stage(const Setup& setup, Tally& tally)
      : setup(setup), dice(setup.seed), journal(setup.verbose), tally(tally) {}

  Setup setup;
  Dice dice;
  /// Some runs take hours, which the rules about patience and level footprints need.
  int slowness = dice.one_in(4) ? 40 : 1;
  Agenda agenda;
  Journal journal;
  Tally& tally;
  std::int64_t events = 0;
};

inline Dice& dice() { return Stage::get().dice; }
inline Agenda& agenda() { return Stage::get().agenda; }
inline Duration paced(Duration time) { return Stage::get().slowness * time; }
inline bool sabotaged(Sabotage by) { return Stage::get().setup.sabotage == by; }
inline void count(const std::string& what) { ++Stage::get().tally[what]; }

template <typename... Args>
void note(Pattern<Args...> pattern, const Args&... args) {
  const std::chrono::duration<double> age = agenda().now() - Instant(1h);
  Stage::get().journal.add(
      strfmt("{:7} {:10.4f}s  {}", Stage::get().events, age.count(), strfmt<Args...>(pattern, args...)));
}

}  // namespace gpuherd::simulation
