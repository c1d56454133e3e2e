#include "search/gp/fit.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "search/gp/minimise.hpp"

namespace gpuherd::search::gp {
namespace {

constexpr Effort effort{.evaluations = 60, .first_step = 1, .least_gain = 1e-2};

// The priors, as costs on a logarithmic scale. They are for values with a deviation of 1.

/// Times the stiffness plus its inverse. Length scales from a quarter of an axis to four axes are cheap.
constexpr double stiffness_cost = 0.1;
/// Pulls the axes towards a common stiffness, so that a few trials cannot write one off.
constexpr double kinship = 0.7;
/// Untried places are expected to be this much worse than the average trial, which keeps the search away
/// from the many corners of a space. The firmness is 1 over the variance of that belief.
constexpr double pessimism = 0.7;
constexpr double mean_firmness = 3;
constexpr double noise_shape = 0.1;
/// A few trials are easily made to look logarithmic, and the search would then cling to the best of them.
constexpr double bend_cost = 2;

struct NoisePrior {
  double rate = 0;
  double least = 0;
};

/// Failures begin at a sharp edge or strike at random, and only noise can explain either.
NoisePrior noise_prior(Quantity quantity) {
  return quantity == Quantity::failure ? NoisePrior{1, 0.05} : NoisePrior{30, 1e-8};
}

/// A bend that changes no shape.
constexpr double straight = -4;
constexpr double max_bend = 200;

/// The bend at which the middle value is where the map turns from straight to logarithmic.
double middle_bend(Vector values) {
  std::ranges::sort(values);
  const auto above_least = std::ranges::upper_bound(values, values.front());
  if (above_least == values.end()) return 0;
  const double middle = above_least[(values.end() - above_least) / 2];
  return std::min(std::log((values.back() - values.front()) / (middle - values.front())), max_bend);
}

/// Past ten axes each must matter less, or no two sites would have anything in common.
double usual_log_stiffness(std::size_t axes) {
  return -std::log(std::max(1.0, static_cast<double>(axes) / 10));
}

}  // namespace

struct Misfit::Solution {
  Fit fit;
  Warp::Effect warped;
  Covariances pairs;
  Cholesky covariance;
  Vector weights;
  double misfit = 0;
};

Misfit::Misfit(Quantity quantity, const Vector& caps, const std::vector<Vector>& sites, Vector values)
    : quantity_(quantity),
      caps_(caps),
      values_(std::move(values)),
      gaps_(sites.size() * (sites.size() - 1) / 2, caps.size()) {
  for (std::size_t axis = 0; axis < caps.size(); ++axis) {
    for (std::size_t pair = 0, column = 0; column < sites.size(); ++column) {
      for (std::size_t row = column + 1; row < sites.size(); ++row) {
        const double gap = sites[row][axis] - sites[column][axis];
        gaps_(pair++, axis) = std::min(gap * gap, caps[axis]);
      }
    }
  }
}

Kernel Misfit::kernel_of(const Vector& settings) const {
  const std::size_t axes = caps_.size();
  Kernel kernel{.caps = caps_, .signal = std::exp(settings[axes]), .noise = std::exp(settings[axes + 1])};
  for (std::size_t axis = 0; axis < axes; ++axis) kernel.stiffness.push_back(std::exp(settings[axis]));
  return kernel;
}

std::optional<Misfit::Solution> Misfit::solve(const Vector& settings) const {
  const std::size_t count = values_.size();
  Fit fit{kernel_of(settings), Warp(values_, settings.back())};
  Covariances pairs = matern(times(gaps_, fit.kernel.stiffness), fit.kernel.signal);
  Matrix matrix(count, count);
  for (std::size_t pair = 0, column = 0; column < count; ++column) {
    matrix(column, column) = fit.kernel.signal + fit.kernel.noise;
    for (std::size_t row = column + 1; row < count; ++row) matrix(row, column) = pairs.values[pair++];
  }
  std::optional<Cholesky> covariance = Cholesky::of(std::move(matrix));
  if (!covariance) return std::nullopt;

  // The best mean has a closed form. Unlike the values' own, it is not drawn down by a crowd of good trials.
  Warp::Effect warped = fit.warp.effect(values_);
  Vector surprises = covariance->forward(warped.values);
  const Vector level = covariance->forward(Vector(count, 1));
  const double usual = quantity_ == Quantity::loss ? pessimism : 0;
  const double mean = (dot(level, surprises) + mean_firmness * usual) / (dot(level, level) + mean_firmness);
  add_scaled(surprises, -mean, level);
  fit.kernel.mean = mean;

  const double squares = dot(surprises, surprises) + mean_firmness * (mean - usual) * (mean - usual);
  const double misfit = (squares + covariance->log_determinant()) / 2 - warped.log_stretch;
  Vector weights = covariance->backward(std::move(surprises));
  return Solution{std::move(fit),         std::move(warped),  std::move(pairs),
                  std::move(*covariance), std::move(weights), misfit};
}

double Misfit::operator()(const Vector& settings, Vector& gradient) const {
  const std::optional<Solution> solution = solve(settings);
  if (!solution) return std::numeric_limits<double>::infinity();
  const auto& [fit, warped, pairs, covariance, weights, misfit] = *solution;

  // The derivative by a cell of the covariance matrix K is half that cell of K⁻¹ - weights weightsᵀ.
  const Matrix inverse = covariance.inverse();
  Vector by_pair(gaps_.rows());
  double by_diagonal = 0;
  for (std::size_t pair = 0, column = 0; column < weights.size(); ++column) {
    by_diagonal += (inverse(column, column) - weights[column] * weights[column]) / 2;
    for (std::size_t row = column + 1; row < weights.size(); ++row) {
      by_pair[pair++] = inverse(row, column) - weights[row] * weights[column];
    }
  }
  const double by_signal = dot(by_pair, pairs.values) + by_diagonal * fit.kernel.signal;
  for (std::size_t pair = 0; pair < by_pair.size(); ++pair) by_pair[pair] *= pairs.slopes[pair];
  gradient = transposed_times(gaps_, by_pair);
  for (std::size_t axis = 0; axis < caps_.size(); ++axis) gradient[axis] *= fit.kernel.stiffness[axis];
  gradient.push_back(by_signal);
  gradient.push_back(by_diagonal * fit.kernel.noise);
  gradient.push_back(dot(weights, warped.values_by_bend) - warped.log_stretch_by_bend);
  return misfit + add_priors(settings, gradient);
}

double Misfit::add_priors(const Vector& settings, Vector& gradient) const {
  const std::size_t axes = caps_.size();
  double cost = 0;
  const auto charge = [&](std::size_t at, double amount, double slope) {
    cost += amount;
    gradient[at] += slope;
  };
  const auto gamma = [&](std::size_t at, double shape, double rate) {
    const double scaled = rate * std::exp(settings[at]);
    charge(at, scaled - shape * settings[at], scaled - shape);
  };
  const double common =
      std::accumulate(settings.begin(), settings.end() - 3, 0.0) / static_cast<double>(axes);
  const double usual = std::exp(usual_log_stiffness(axes));
  // Of very many axes, it is likely that a few matter far more than the rest.
  const double pull = kinship * usual;
  for (std::size_t axis = 0; axis < axes; ++axis) {
    const double ratio = std::exp(settings[axis]) / usual;
    charge(axis, stiffness_cost * (ratio + 1 / ratio), stiffness_cost * (ratio - 1 / ratio));
    const double apart = settings[axis] - common;
    charge(axis, pull * apart * apart / 2, pull * apart);
  }
  gamma(axes, 1, 1);
  gamma(axes + 1, noise_shape, noise_prior(quantity_).rate);
  charge(axes + 2, bend_cost * std::log1p(std::exp(settings.back())),
         bend_cost / (1 + std::exp(-settings.back())));
  return cost;
}

Fit Misfit::least() const {
  const double usual = usual_log_stiffness(caps_.size());
  const double middle = middle_bend(values_);
  Vector settings;
  std::vector<Interval> box;
  const auto add_setting = [&](double low, double start, double high) {
    settings.push_back(std::clamp(start, low, high));
    box.push_back({low, high});
  };
  while (settings.size() < caps_.size()) add_setting(usual - 10, usual + 0.5, usual + 10);
  add_setting(-5, 0, 8);
  add_setting(std::log(noise_prior(quantity_).least), std::log(0.01), 1);
  // Far past the middle value, a bend would gain likelihood only by stretching the gap below the second best.
  add_setting(straight, middle - 1, quantity_ == Quantity::loss ? middle + 2 : straight);

  // Equal values say nothing of the kernel, and would only shrink the signal to nothing.
  if (std::ranges::min(values_) < std::ranges::max(values_)) {
    settings = minimise(std::cref(*this), std::move(settings), box, effort);
    if (std::optional<Solution> solution = solve(settings)) return std::move(solution->fit);
  }
  return {kernel_of(settings), Warp(values_, settings.back())};
}

}  // namespace gpuherd::search::gp
