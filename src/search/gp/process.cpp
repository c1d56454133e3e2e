#include "search/gp/process.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace gpuherd::search::gp {
namespace {

/// As a share of the signal. Rounding hides any variance below this.
constexpr double least_variance = 1e-13;
/// Of a site without a value.
constexpr double least_pending_noise = 1e-8;

Matrix as_rows(const std::vector<Vector>& sites, std::size_t axes) {
  Matrix rows(sites.size(), axes);
  for (std::size_t row = 0; row < sites.size(); ++row) {
    for (std::size_t axis = 0; axis < axes; ++axis) rows(row, axis) = sites[row][axis];
  }
  return rows;
}

Covariances covariances(const Kernel& kernel, const Matrix& rows, const Vector& site) {
  return matern(squared_distances(rows, site, kernel.stiffness, kernel.caps), kernel.signal);
}

Cholesky factorise(const Kernel& kernel, const Matrix& rows, const std::vector<Vector>& sites,
                   std::size_t measured) {
  Matrix covariance(sites.size(), sites.size());
  for (std::size_t at = 0; at < sites.size(); ++at) {
    std::ranges::copy(covariances(kernel, rows, sites[at]).values, &covariance(0, at));
    covariance(at, at) += at < measured ? kernel.noise : least_pending_noise;
  }
  // Sites that nearly coincide make it singular. Enough jitter mends any matrix.
  for (double jitter = least_variance * kernel.signal;; jitter *= 100) {
    if (auto factor = Cholesky::of(covariance)) return std::move(*factor);
    for (std::size_t at = 0; at < sites.size(); ++at) covariance(at, at) += jitter;
  }
}

}  // namespace

Process::Process(Kernel kernel, const std::vector<Vector>& sites, Vector values)
    : kernel_(std::move(kernel)),
      sites_(as_rows(sites, kernel_.caps.size())),
      covariance_(factorise(kernel_, sites_, sites, values.size())) {
  const std::size_t measured = values.size();
  for (double& value : values) value -= kernel_.mean;
  values.resize(sites.size());
  // These are how much each value surprises, given those before it.
  Vector surprises = covariance_.forward(std::move(values));
  std::fill(surprises.begin() + static_cast<std::ptrdiff_t>(measured), surprises.end(), 0);
  weights_ = covariance_.backward(std::move(surprises));
}

Process::Forecast Process::at(const Vector& site) const {
  Covariances with_sites = covariances(kernel_, sites_, site);
  const double mean = kernel_.mean + dot(with_sites.values, weights_);
  Vector explained = covariance_.forward(std::move(with_sites.values));
  const double variance =
      std::max(kernel_.signal - dot(explained, explained), least_variance * kernel_.signal);
  return {{mean, std::sqrt(variance)}, std::move(with_sites.slopes), std::move(explained)};
}

void Process::add_gradient(const Vector& site, Forecast forecast, Score score, Vector& gradient) const {
  // The derivatives of the score by the squared distance to each site.
  Vector pulls = covariance_.backward(std::move(forecast.explained));
  const double by_explained = -score.by_deviation / forecast.belief.deviation;
  for (std::size_t at = 0; at < pulls.size(); ++at) {
    pulls[at] = (score.by_mean * weights_[at] + by_explained * pulls[at]) * forecast.slopes[at];
  }
  const double total = std::accumulate(pulls.begin(), pulls.end(), 0.0);
  const Vector moments = transposed_times(sites_, pulls);
  for (std::size_t axis = 0; axis < site.size(); ++axis) {
    gradient[axis] += 2 * kernel_.stiffness[axis] * (total * site[axis] - moments[axis]);
  }
}

}  // namespace gpuherd::search::gp
