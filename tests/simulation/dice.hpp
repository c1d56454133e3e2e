#pragma once

#include <cstdint>
#include <iterator>
#include <random>

#include "base/time.hpp"

namespace gpuherd::simulation {

/// All of a run's chance. The standard's distributions differ between libraries, so none is used.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  std::uint64_t bits() { return engine_(); }
  int below(std::integral auto limit) { return static_cast<int>(bits() % static_cast<std::uint64_t>(limit)); }
  int between(int least, int most) { return least + below(most - least + 1); }
  bool one_in(int odds) { return below(odds) == 0; }

  Duration up_to(Duration most) { return Duration(bits() % static_cast<std::uint64_t>(most.count() + 1)); }
  /// Mostly within `usual`, and now and then a hundred times that.
  Duration delay(Duration usual) { return up_to(one_in(30) ? 100 * usual : usual); }

  template <typename Items>
  auto& any_of(Items& items) {
    return *std::next(std::begin(items), below(std::size(items)));
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace gpuherd::simulation
