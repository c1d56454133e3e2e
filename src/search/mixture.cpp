#include "search/mixture.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

// Nearly all of a large sweep's proposal is spent here. Each lane of a vector holds one point and meets the
// centres in the same order, so the number of lanes has no bearing on the result.

namespace gpuherd::search {
namespace {

using FourFloats = float __attribute__((vector_size(16)));

/// Replaces x, which is 0 or less, with exp(x).
template <class Floats>
[[gnu::always_inline]] inline void exponentiate(Floats& x) {
  using Ints = decltype(x < x);
  constexpr int mantissa_bits = 23;
  // Less than this is lost in any sum, and much less would be a denormal number, which is slow.
  const Floats lowest = Floats{} - 40.0F;
  x = (x < lowest ? lowest : x) * std::numbers::log2e_v<float>;
  const Ints whole = __builtin_convertvector(x - 0.5F, Ints);
  const Floats f = x - __builtin_convertvector(whole, Floats);
  // Taylor's series of 2^f, for f within a half of 0.
  const Floats power =
      1.0F + f * (0.6931472F + f * (0.2402265F + f * (0.0555041F + f * (0.0096181F + f * 0.0013334F))));
  x = (Floats)((Ints)power + whole * (1 << mantissa_bits));
}

/// The sums at one vector of points. Each is kept as `sum` × exp(`top`), where `top` is its highest
/// exponent so far, so nothing overflows or vanishes.
template <class Floats>
struct Sums {
  Floats top;
  Floats sum;

  [[gnu::always_inline]] void add(float weight, const Floats& exponent) {
    const auto is_top = exponent > top;
    Floats ratio = is_top ? top - exponent : exponent - top;
    exponentiate(ratio);
    sum = is_top ? sum * ratio + weight : sum + ratio * weight;
    top = is_top ? exponent : top;
  }
};

/// This many vectors of points share each load of a centre, and fill each other's waits.
constexpr std::size_t batch = 3;

/// `columns` has the coordinates of one batch of points, dimension by dimension.
template <class Floats>
[[gnu::always_inline]] inline void add_kernels(const Mixture& mixture, const float* columns,
                                               Sums<Floats>* sums) {
  const std::span<const float> sharpness = mixture.shape.sharpness;
  const std::span<const float> penalty = mixture.shape.penalty;
  constexpr std::size_t lanes = sizeof(Floats) / sizeof(float);
  const float* centre = mixture.centres.data();
  for (const float weight : mixture.weights) {
    const float* column = columns;
    Floats exponents[batch] = {};
    Floats x;
    for (const float factor : sharpness) {
#pragma GCC unroll 3
      for (std::size_t at = 0; at < batch; ++at, column += lanes) {
        std::memcpy(&x, column, sizeof x);
        x = (*centre - x) * factor;
        exponents[at] -= x * x;
      }
      ++centre;
    }
    for (const float cost : penalty) {
#pragma GCC unroll 3
      for (std::size_t at = 0; at < batch; ++at, column += lanes) {
        std::memcpy(&x, column, sizeof x);
        exponents[at] -= x == *centre ? Floats{} : cost - Floats{};
      }
      ++centre;
    }
#pragma GCC unroll 3
    for (std::size_t at = 0; at < batch; ++at) sums[at].add(weight, exponents[at]);
  }
}

template <class Floats>
[[gnu::always_inline]] inline void add_in_lanes(const Mixture& mixture, const Cloud& points,
                                                std::span<float> logs) {
  constexpr std::size_t lanes = sizeof(Floats) / sizeof(float);
  constexpr std::size_t width = batch * lanes;
  std::vector<float> columns(points.dimensions * width);
  for (std::size_t first = 0; first < logs.size(); first += width) {
    const std::size_t used = std::min(width, logs.size() - first);
    Sums<Floats> sums[batch] = {};
    for (std::size_t slot = 0; slot < used; ++slot) {
      sums[slot / lanes].top[slot % lanes] = logs[first + slot];
      sums[slot / lanes].sum[slot % lanes] = 1;
      const float* point = points[first + slot];
      for (std::size_t at = 0; at < points.dimensions; ++at) columns[at * width + slot] = point[at];
    }
    add_kernels(mixture, columns.data(), sums);
    for (std::size_t slot = 0; slot < used; ++slot) {
      const Sums<Floats>& own = sums[slot / lanes];
      logs[first + slot] = own.top[slot % lanes] + std::log(own.sum[slot % lanes]);
    }
  }
}

#ifdef __x86_64__
using EightFloats = float __attribute__((vector_size(32)));

/// Without FMA, which rounds differently.
[[gnu::target("avx2")]] void add_with_avx2(const Mixture& mixture, const Cloud& points,
                                           std::span<float> logs) {
  add_in_lanes<EightFloats>(mixture, points, logs);
}
#endif

}  // namespace

void add_mixture(const Mixture& mixture, const Cloud& points, std::span<float> logs,
                 [[maybe_unused]] Instructions instructions) {
#ifdef __x86_64__
  if (instructions == Instructions::fastest && __builtin_cpu_supports("avx2")) {
    return add_with_avx2(mixture, points, logs);
  }
#endif
  add_in_lanes<FourFloats>(mixture, points, logs);
}

}  // namespace gpuherd::search
