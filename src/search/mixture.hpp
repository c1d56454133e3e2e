#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace gpuherd::search {

/// Points with the same number of coordinates, one after another.
struct Cloud {
  std::size_t dimensions = 0;  ///< At least 1.
  std::vector<float> coordinates;

  [[nodiscard]] std::size_t size() const { return coordinates.size() / dimensions; }
  [[nodiscard]] const float* operator[](std::size_t point) const { return &coordinates[point * dimensions]; }
};

/// How a kernel falls off from its centre, where it is 1. Numbers come before choices in a point.
struct KernelShape {
  std::vector<float> sharpness;  ///< For each number: at a distance d the kernel is exp(-(sharpness d)²).
  std::vector<float> penalty;    ///< For each choice: at another option the kernel is exp(-penalty).
};

/// A weighted sum of kernels of one shape. Each is a product over all dimensions, so the sum keeps what
/// goes well with what.
struct Mixture {
  KernelShape shape;
  std::span<const float> centres;  ///< As a cloud's coordinates.
  std::span<const float> weights;  ///< One for each centre.
};

/// Both give the same bits, so a sweep does not depend on the processor's instructions.
enum class Instructions { fastest, baseline };

/// Replaces each of `logs` with log(exp(that) + the mixture at the point with the same index).
/// The result has five digits, however far the point is from every centre.
void add_mixture(const Mixture& mixture, const Cloud& points, std::span<float> logs,
                 Instructions instructions = Instructions::fastest);

}  // namespace gpuherd::search
