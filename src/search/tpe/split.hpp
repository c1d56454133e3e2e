#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "search/mixture.hpp"
#include "search/random.hpp"
#include "search/tpe/axis.hpp"
#include "search/tpe/order.hpp"

namespace gpuherd::search {

/// The trials that reach one block, in its coordinates. Both sets are best first, and may be empty.
struct Split {
  Cloud good;
  Cloud bad;
  std::vector<Merit::Tier> bad_tiers;
  std::size_t experience = 0;  ///< How many ended trials the good ones were chosen from.
};

struct SplitRule {
  std::optional<double> good_share;
  /// If any trials have this dimension, only they can be good.
  std::optional<std::size_t> favoured;
};

/// `coordinates` has a row for each trial, with NaN for the dimensions that it does not reach.
/// `axes` are those of the block, and there is at least one. At least one trial has ended.
///
/// Once the good trials have closed in on one spot, now and then all trials near it count as bad. That
/// turns the search to the next best region, which may prove the better.
Split split_trials(const Cloud& coordinates, std::span<const Place> best_first, std::span<const Axis> axes,
                   const SplitRule& rule, Random& random);

}  // namespace gpuherd::search
