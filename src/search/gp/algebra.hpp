#pragma once

#include <cstddef>
#include <optional>
#include <utility>
#include <vector>

// The inner loops of the Gaussian process. Eigen runs them, and is slow to compile, so it stays behind this.

namespace gpuherd::search::gp {

using Vector = std::vector<double>;

/// Stored column by column.
class Matrix {
 public:
  Matrix(std::size_t rows, std::size_t columns) : rows_(rows), columns_(columns), cells_(rows * columns) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] double* data() { return cells_.data(); }
  [[nodiscard]] const double* data() const { return cells_.data(); }
  double& operator()(std::size_t row, std::size_t column) { return cells_[column * rows_ + row]; }
  double operator()(std::size_t row, std::size_t column) const { return cells_[column * rows_ + row]; }

 private:
  std::size_t rows_;
  std::size_t columns_;
  Vector cells_;
};

double dot(const Vector& left, const Vector& right);

/// Adds `factor` times `term` to `sum`.
void add_scaled(Vector& sum, double factor, const Vector& term);

Vector times(const Matrix& matrix, const Vector& vector);
Vector transposed_times(const Matrix& matrix, const Vector& vector);

/// From `point` to each row: the sum over the columns of weight * min(difference², cap).
Vector squared_distances(const Matrix& rows, const Vector& point, const Vector& weights, const Vector& caps);

struct Covariances {
  Vector values;
  Vector slopes;  ///< By the squared distance.
};

/// The Matérn 5/2 kernel at each of the squared distances.
Covariances matern(Vector squares, double variance);

/// A symmetric matrix as L Lᵀ, with L lower triangular.
class Cholesky {
 public:
  /// Reads the lower triangle. Nothing if the matrix is not positive definite.
  static std::optional<Cholesky> of(Matrix matrix);

  [[nodiscard]] Vector forward(Vector vector) const;   ///< L⁻¹ times it.
  [[nodiscard]] Vector backward(Vector vector) const;  ///< L⁻ᵀ times it.
  [[nodiscard]] double log_determinant() const;

  /// Only its lower triangle.
  [[nodiscard]] Matrix inverse() const;

 private:
  explicit Cholesky(Matrix lower) : lower_(std::move(lower)) {}

  Matrix lower_;
};

}  // namespace gpuherd::search::gp
