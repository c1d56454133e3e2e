#include "core/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <unordered_map>

#include "core/results.hpp"
#include "search/additions.hpp"

namespace gpuherd::core {
namespace {

using Rows = std::vector<const std::vector<double>*>;

constexpr double largest = std::numeric_limits<double>::max();

/// Of each column. The wider type keeps a sum of finite numbers finite.
std::vector<double> means_of(const Rows& rows) {
  std::vector<double> means(rows.front()->size());
  for (std::size_t at = 0; at < means.size(); ++at) {
    long double sum = 0;
    for (const std::vector<double>* row : rows) sum += row->at(at);
    means[at] = static_cast<double>(sum / rows.size());
  }
  return means;
}

std::vector<double> deviations_of(const Rows& rows, std::span<const double> means) {
  std::vector<double> deviations(rows.size() > 1 ? means.size() : 0);
  for (std::size_t at = 0; at < deviations.size(); ++at) {
    double norm = 0;
    for (const std::vector<double>* row : rows) norm = std::hypot(norm, row->at(at) - means[at]);
    deviations[at] = std::min(norm / std::sqrt(rows.size() - 1), largest);
  }
  return deviations;
}

}  // namespace

void Scoreboard::note(const Job& trial) {
  const auto [known, is_new] = scores_.try_emplace(trial.id);
  Score& score = known->second;
  if (is_new) {
    const std::string& params = trial.trial->params;
    score.point = repeats_.seeds.empty() ? params : search::without_members(params, {&repeats_.parameter, 1});
  }
  score.feedback = feedback_of(trial);
  score.feasible = loss_of(trial).has_value();
  score.constraints = trial.trial->criteria.constraints.size();
}

std::vector<Contender> Scoreboard::contenders() const {
  std::vector<Contender> contenders;
  std::unordered_map<std::string_view, std::size_t> by_point;
  for (const auto& [id, score] : scores_) {
    const std::size_t next = contenders.size();
    const std::size_t at =
        repeats_.seeds.empty() ? next : by_point.try_emplace(score.point, next).first->second;
    if (at == next) contenders.push_back({.params = score.point, .job = id});
    contenders[at].jobs.push_back(id);
  }
  for (Contender& contender : contenders) judge(contender);
  return contenders;
}

void Scoreboard::judge(Contender& contender) const {
  Rows losses;
  Rows violations;
  std::size_t completed = 0;
  const auto merit = [&](JobId id) {
    const Score& score = scores_.at(id);
    return std::pair(!score.feasible, score.feedback.losses[0]);
  };
  for (const JobId id : contender.jobs) {
    const Score& score = scores_.at(id);
    if (score.feedback.losses.empty()) continue;
    if (losses.empty() || merit(id) < merit(contender.job)) contender.job = id;
    losses.push_back(&score.feedback.losses);
    if (score.feedback.violations.size() == score.constraints)
      violations.push_back(&score.feedback.violations);
    if (score.feedback.kind == search::Feedback::Kind::complete) ++completed;
  }
  if (losses.empty()) return;

  contender.results = static_cast<int>(losses.size());
  contender.complete = completed >= std::max<std::size_t>(repeats_.seeds.size(), 1);
  contender.losses = means_of(losses);
  contender.deviations = deviations_of(losses, contender.losses);
  if (violations.size() < losses.size()) return;
  contender.violations = means_of(violations);
  contender.feasible = std::ranges::all_of(contender.violations, [](double excess) { return excess <= 0; });
}

std::vector<std::size_t> Scoreboard::ranking_of(std::span<const Contender> contenders) const {
  std::vector<std::size_t> ranking;
  for (std::size_t at = 0; at < contenders.size(); ++at) {
    if (contenders[at].feasible) ranking.push_back(at);
  }
  std::ranges::sort(ranking, {}, [&](std::size_t at) {
    const bool is_unfinished = !repeats_.seeds.empty() && !contenders[at].complete;
    return std::tuple<bool, const std::vector<double>&, std::size_t>(is_unfinished, contenders[at].losses,
                                                                     at);
  });
  return ranking;
}

std::optional<Contender> Scoreboard::best() const {
  std::vector<Contender> all = contenders();
  const std::vector<std::size_t> ranking = ranking_of(all);
  if (ranking.empty()) return std::nullopt;
  return std::move(all[ranking.front()]);
}

}  // namespace gpuherd::core
