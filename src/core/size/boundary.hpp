#pragma once

#include <span>
#include <vector>

#include "core/size/order.hpp"
#include "core/size/trend.hpp"

namespace gpuherd::core {

/// What lies beyond the trials that were too big, in whichever parameters drive memory.
class SizeBoundary {
 public:
  SizeBoundary() = default;
  /// `trials` starts with from 1 to `max_failures` that were too big, and goes on with some that fitted.
  SizeBoundary(std::span<const Traits* const> trials, std::size_t failures, const SizeTrend& trend);

  [[nodiscard]] bool rules_out(const Traits& traits) const;

 private:
  struct Position {
    Rank rank;
    bool may_save;
  };

  [[nodiscard]] bool is_beyond(std::span<const Position> point, const SizeOrder& order) const;
  [[nodiscard]] int weight(Failures failures) const;

  Traits constants_;  ///< What has never varied. Nothing is known of any other value.
  std::vector<SizeAxis> axes_;
  std::vector<SizeOrder> orders_;
  Failures expected_ = 0;  ///< The peaks say that these cannot fit, and that the next should have.
  Failures doubted_ = 0;
};

}  // namespace gpuherd::core
