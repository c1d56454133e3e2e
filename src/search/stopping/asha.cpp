#include "search/stopping/asha.hpp"

#include <cmath>
#include <utility>

#include "base/format.hpp"

namespace gpuherd::search {

AshaRule::AshaRule(const Asha& options, Wording wording) : options_(options), wording_(std::move(wording)) {
  double place = options.min_iter.value_or(default_first_rung);
  for (int rung = 0; rung < max_rungs; ++rung, place *= options.eta)
    rungs_.push_back({.place = counts_reports() ? std::ceil(place) : place, .losses = {}});
}

double AshaRule::place_of(const Course& course) const {
  return counts_reports() ? static_cast<double>(course.reports) : course.step;
}

void AshaRule::add(Trial& trial, const Course& course) {
  trial.not_finite = course.last == no_loss ? std::min(trial.not_finite + 1, diverged_after) : 0;
  // Three times 0.1 is a little more than the 0.3 that a script prints.
  const double place = place_of(course) * (1 + 1e-12);
  while (trial.losses.size() < rungs_.size() && rungs_[trial.losses.size()].place <= place) {
    rungs_[trial.losses.size()].losses.add(course.best);
    trial.losses.push_back(course.best);
  }
}

std::optional<Stop> AshaRule::judge(Trial& trial, const Course& course,
                                    std::optional<std::int64_t> full_length) {
  const bool arrived = std::exchange(trial.judged, trial.losses.size()) < trial.losses.size();
  if (trial.losses.empty() || course.step >= options_.max_iter.value_or(no_loss)) return std::nullopt;
  const Rung& rung = rungs_[trial.losses.size() - 1];

  if (trial.not_finite == diverged_after && course.best != no_loss) {
    const std::string evidence =
        strfmt("its last {} reports of {} were not finite", diverged_after, wording_.metric);
    return Stop{stop_sentence("ASHA", counts_reports(), place_of(course), evidence), rung.place, course.best};
  }
  if (counts_reports() &&
      (!full_length || rung.place < least_share_of_a_run * static_cast<double>(*full_length)))
    return std::nullopt;

  // Whoever comes to a rung first has nobody to lose to. So a trial can still be stopped on its way to
  // the next one, but only if all that it has gained since would not have been enough.
  const double loss = arrived ? trial.losses.back() : course.best;
  const auto share = static_cast<std::size_t>(static_cast<double>(rung.losses.size()) / options_.eta);
  const std::size_t kept = loss == no_loss ? 1 : std::max<std::size_t>(share, 1);
  if (rung.losses.better_than(loss) < kept) return std::nullopt;
  const std::string evidence = wording_.best(loss, missed_the_cut(options_.eta, rung.losses.size()));
  std::string why = stop_sentence("ASHA", counts_reports(), rung.place, evidence);
  if (std::ssize(trial.losses) > course.reports + 1)
    why += strfmt(" Rungs count steps, and its report {} was already at step {:g}; raise min_iter.",
                  course.reports, course.step);
  return Stop{std::move(why), rung.place, rung.losses.made_finite(loss)};
}

void AshaRule::forget(const Trial& trial) {
  for (std::size_t rung = 0; rung < trial.losses.size(); ++rung)
    rungs_[rung].losses.remove(trial.losses[rung]);
}

}  // namespace gpuherd::search
