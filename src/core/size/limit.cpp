#include "core/size/limit.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "core/size/boundary.hpp"
#include "core/size/trend.hpp"

namespace gpuherd::core {
namespace {

/// A refit looks at no more trials than these, so that it stays quick in a sweep of any length.
constexpr std::size_t max_fitted = 256;
constexpr std::size_t max_measured = 96;
constexpr std::size_t max_unmeasured = 32;

/// At most `limit` of `items`: the latest, which lie where the search is now, and a spread of the rest.
template <typename T>
std::vector<T> thinned(std::vector<T> items, std::size_t limit) {
  if (items.size() <= limit) return items;
  const std::size_t spread = limit / 2;
  const std::size_t older = items.size() - (limit - spread);
  for (std::size_t i = 0; i < spread; ++i) {
    // A fixed step could meet the same value of a grid's inner parameter each time.
    const std::size_t jitter = (i * i / 2 + i / 3) % (older / spread);
    items[i] = items[i * older / spread + jitter];
  }
  items.erase(items.begin() + static_cast<std::ptrdiff_t>(spread),
              items.begin() + static_cast<std::ptrdiff_t>(older));
  return items;
}

}  // namespace

struct SizeLimit::Knowledge {
  struct Fitted {
    Traits traits;
    std::optional<Bytes> peak;
  };
  struct Rules {
    SizeTrend trend;
    SizeBoundary boundary;
  };

  /// Until a trial has fitted, nothing shows which way is smaller.
  [[nodiscard]] bool may_rule_out() const {
    if (!too_big.empty()) return !fitted.empty();
    return room && !peaks.empty() && SizeTrend::is_near(*peaks.rbegin(), *room);
  }

  /// The latest, which are the nearest to the boundary, since what lay beyond the others was not proposed.
  [[nodiscard]] std::vector<const Traits*> failures() const {
    std::vector<const Traits*> latest;
    for (auto last = too_big.rbegin(); last != too_big.rend() && latest.size() < max_failures; ++last) {
      latest.push_back(&last->second);
    }
    return latest;
  }

  [[nodiscard]] SizeTrend fit_trend() const {
    if (!room || peaks.empty()) return {};
    std::vector<const Fitted*> measured;
    std::vector<const Traits*> unmeasured;
    for (const auto& [number, trial] : fitted) {
      trial.peak ? measured.push_back(&trial) : unmeasured.push_back(&trial.traits);
    }
    std::vector<MeasuredRun> runs;
    for (const Fitted* trial : thinned(std::move(measured), max_measured)) {
      runs.push_back({trial->traits, *trial->peak});
    }
    return {runs, thinned(std::move(unmeasured), max_unmeasured), failures(), *room};
  }

  [[nodiscard]] SizeBoundary fit_boundary(const SizeTrend& trend) const {
    if (too_big.empty()) return {};
    std::vector<const Traits*> trials = failures();
    std::vector<const Traits*> others;
    for (const auto& [number, trial] : fitted) others.push_back(&trial.traits);
    for (const Traits* traits : thinned(std::move(others), max_fitted)) trials.push_back(traits);
    return {trials, std::min(too_big.size(), max_failures), trend};
  }

  std::map<int, Fitted> fitted;
  std::map<int, Traits> too_big;
  std::multiset<Bytes> peaks;
  std::optional<Bytes> room;
  std::optional<Rules> rules;  ///< Follows from all of the above, and is dropped when that changes.
};

SizeLimit::SizeLimit() : knowledge_(std::make_unique<Knowledge>()) {}
SizeLimit::~SizeLimit() = default;

void SizeLimit::fitted(int number, std::string_view params, std::optional<Bytes> peak) {
  forget(number);
  if (peak && (*peak <= Bytes{} || *peak > max_bytes)) peak.reset();
  if (peak) knowledge_->peaks.insert(*peak);
  knowledge_->fitted[number] = {traits_of(params), peak};
  knowledge_->rules.reset();
}

void SizeLimit::too_big(int number, std::string_view params) {
  forget(number);
  knowledge_->too_big[number] = traits_of(params);
  knowledge_->rules.reset();
}

void SizeLimit::forget(int number) {
  Knowledge& known = *knowledge_;
  const auto trial = known.fitted.extract(number);
  if (trial && trial.mapped().peak) known.peaks.erase(known.peaks.find(*trial.mapped().peak));
  if (known.too_big.erase(number) > 0 || trial) known.rules.reset();
}

void SizeLimit::set_room(std::optional<Bytes> room) {
  if (room && *room <= Bytes{}) room.reset();
  if (room != knowledge_->room) knowledge_->rules.reset();
  knowledge_->room = room;
}

bool SizeLimit::rules_out(std::string_view params) {
  Knowledge& known = *knowledge_;
  if (!known.may_rule_out()) return false;
  if (!known.rules) {
    SizeTrend trend = known.fit_trend();
    SizeBoundary boundary = known.fit_boundary(trend);
    known.rules = {std::move(trend), std::move(boundary)};
  }
  const Traits traits = traits_of(params);
  return known.rules->boundary.rules_out(traits) || known.rules->trend.rules_out(traits);
}

}  // namespace gpuherd::core
