#include "core/size/boundary.hpp"

#include <algorithm>
#include <bit>

namespace gpuherd::core {
namespace {

/// The share of the likely orders that must put a point beyond the boundary.
constexpr double sure = 0.9;

/// One failure may be chance, so it takes two, or one that the peaks bear out. Each that is known to have
/// been chance adds another.
constexpr int doubted_weight = 1;
constexpr int plain_weight = 2;
constexpr int enough_weight = 4;
constexpr int max_added_failures = 8;

/// An order is proven when this many failures follow from others, and none is contradicted.
constexpr int enough_explained = 2;

}  // namespace

SizeBoundary::SizeBoundary(std::span<const Traits* const> trials, std::size_t failures,
                           const SizeTrend& trend) {
  std::vector<std::vector<Rank>> ranks;
  std::vector<Trait> column(trials.size());
  for (const std::size_t key : bounded_keys_of(trials)) {
    std::ranges::transform(trials, column.begin(), [&](const Traits* one) { return trait_at(*one, key); });
    if (std::ranges::adjacent_find(column, std::not_equal_to{}) == column.end()) {
      constants_.push_back(column.front());
      continue;
    }
    const SizeAxis& axis = axes_.emplace_back(column, failures, trend.axis(key), trend.is_telling());
    std::ranges::transform(column, ranks.emplace_back(column.size()).begin(),
                           [&](const Trait& trait) { return axis.rank(trait); });
  }
  if (axes_.empty()) return;
  orders_ = likely_orders(axes_, ranks, failures);
  for (std::size_t i = 0; i < failures; ++i) {
    const SizeTrend::Opinion opinion = trend.opinion(*trials[i]);
    expected_ |= Failures{opinion == SizeTrend::Opinion::expected} << i;
    doubted_ |= Failures{opinion == SizeTrend::Opinion::doubtful} << i;
  }
}

bool SizeBoundary::rules_out(const Traits& traits) const {
  if (orders_.empty()) return false;
  const auto is_kept = [&](const Trait& constant) { return trait_at(traits, constant.key) == constant; };
  if (!std::ranges::all_of(constants_, is_kept)) return false;

  std::size_t known = constants_.size();
  std::vector<Position> point;
  point.reserve(axes_.size());
  for (const SizeAxis& axis : axes_) {
    const Trait trait = trait_at(traits, axis.key());
    known += trait.kind != Trait::absent ? 1 : 0;
    point.push_back({axis.rank(trait), axis.may_save(trait)});
  }
  if (known < traits.size()) return false;

  double beyond = 0;
  double within = 0;
  for (const SizeOrder& order : orders_) {
    (is_beyond(point, order) ? beyond : within) += order.chance;
    if (beyond >= sure || within > 1 - sure) break;
  }
  return beyond >= sure;
}

bool SizeBoundary::is_beyond(std::span<const Position> point, const SizeOrder& order) const {
  Failures reached = order.standing;
  Failures level = order.standing;
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    if (order.roles[axis] == Role::idle) continue;
    reached &= point[axis].rank.reached(order.roles[axis]);
    level &= point[axis].rank.reached(Role::exact);
  }
  // That two models or depths fail alike says little about a third. So a word must have failed itself, and a
  // number must lie between two that have, of which one is no larger whichever way memory goes.
  for (std::size_t axis = 0; axis < point.size(); ++axis) {
    const auto& [rank, may_save] = point[axis];
    const bool flanked = (rank.below & reached) != 0 && (rank.above & reached) != 0;
    if (order.roles[axis] == Role::idle && may_save && !flanked) return false;
  }
  // A failure's own size still gets its second try, which would open all that lies past it again.
  const bool proven = order.contradicted == 0 && order.explained >= enough_explained;
  const int evidence = weight(reached) + (proven ? weight(reached & ~level) : 0);
  return evidence >= enough_weight + plain_weight * std::min(order.contradicted, max_added_failures);
}

int SizeBoundary::weight(Failures failures) const {
  return doubted_weight * std::popcount(failures & doubted_) +
         plain_weight * std::popcount(failures & ~doubted_ & ~expected_) +
         enough_weight * std::popcount(failures & expected_);
}

}  // namespace gpuherd::core
