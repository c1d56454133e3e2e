#include "search/gp/algebra.hpp"

#include <Eigen/Cholesky>
#include <cmath>

namespace gpuherd::search::gp {
namespace {

using Column = Eigen::Map<Eigen::VectorXd>;
using Table = Eigen::Map<const Eigen::MatrixXd, Eigen::Unaligned, Eigen::OuterStride<>>;

Eigen::Index signed_size(std::size_t size) { return static_cast<Eigen::Index>(size); }

Column view(Vector& vector) { return {vector.data(), std::ssize(vector)}; }
Eigen::Map<const Eigen::VectorXd> view(const Vector& vector) { return {vector.data(), std::ssize(vector)}; }

/// Without its first `skipped` rows and columns.
Table view(const Matrix& matrix, std::size_t skipped = 0) {
  return {matrix.data() + skipped * (matrix.rows() + 1), signed_size(matrix.rows() - skipped),
          signed_size(matrix.columns() - skipped), Eigen::OuterStride<>(signed_size(matrix.rows()))};
}

void solve_forward(const Table& lower, Column column) {
  lower.triangularView<Eigen::Lower>().solveInPlace(column);
}

void solve_backward(const Table& lower, Column column) {
  lower.transpose().triangularView<Eigen::Upper>().solveInPlace(column);
}

}  // namespace

double dot(const Vector& left, const Vector& right) { return view(left).dot(view(right)); }

void add_scaled(Vector& sum, double factor, const Vector& term) { view(sum) += factor * view(term); }

Vector times(const Matrix& matrix, const Vector& vector) {
  Vector product(matrix.rows());
  view(product).noalias() += view(matrix) * view(vector);
  return product;
}

Vector transposed_times(const Matrix& matrix, const Vector& vector) {
  Vector product(matrix.columns());
  view(product).noalias() += view(matrix).transpose() * view(vector);
  return product;
}

Vector squared_distances(const Matrix& rows, const Vector& point, const Vector& weights, const Vector& caps) {
  Vector squares(rows.rows());
  const Table table = view(rows);
  for (std::size_t at = 0; at < point.size(); ++at) {
    view(squares).array() +=
        weights[at] * (table.col(signed_size(at)).array() - point[at]).square().min(caps[at]);
  }
  return squares;
}

Covariances matern(Vector squares, double variance) {
  // Further out the covariance would be subnormal, and arithmetic on those is slow.
  constexpr double farthest = 100;
  Vector decays(squares.size());
  Vector values(squares.size());
  auto reach = view(squares).array();
  auto decay = view(decays).array();
  reach = (5 * reach).sqrt().min(farthest);
  decay = variance * (-reach).exp();
  view(values).array() = decay * (1 + reach * (1 + reach * (1.0 / 3)));
  decay *= (1 + reach) * (-5.0 / 6);
  return {std::move(values), std::move(decays)};
}

std::optional<Cholesky> Cholesky::of(Matrix matrix) {
  Eigen::Map<Eigen::MatrixXd> cells(matrix.data(), signed_size(matrix.rows()), signed_size(matrix.rows()));
  if (Eigen::LLT<Eigen::Ref<Eigen::MatrixXd>>(cells).info() != Eigen::Success) return std::nullopt;
  return Cholesky(std::move(matrix));
}

Vector Cholesky::forward(Vector vector) const {
  solve_forward(view(lower_), view(vector));
  return vector;
}

Vector Cholesky::backward(Vector vector) const {
  solve_backward(view(lower_), view(vector));
  return vector;
}

double Cholesky::log_determinant() const {
  double sum = 0;
  for (std::size_t at = 0; at < lower_.rows(); ++at) sum += std::log(lower_(at, at));
  return 2 * sum;
}

Matrix Cholesky::inverse() const {
  // From its diagonal down, a column of the inverse depends only on that corner of L: a third of the work.
  const std::size_t size = lower_.rows();
  Matrix inverse(size, size);
  for (std::size_t at = 0; at < size; ++at) {
    inverse(at, at) = 1;
    const Column column(&inverse(at, at), signed_size(size - at));
    solve_forward(view(lower_, at), column);
    solve_backward(view(lower_, at), column);
  }
  return inverse;
}

}  // namespace gpuherd::search::gp
