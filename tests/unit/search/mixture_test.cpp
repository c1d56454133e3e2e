#include "search/mixture.hpp"

#include <algorithm>
#include <cmath>

#include <gmock/gmock.h>

#include "search/random.hpp"

namespace gpuherd::search {
namespace {

/// Three numbers and a choice.
Cloud random_cloud(std::size_t size, Random& random) {
  Cloud cloud{4};
  for (std::size_t at = 0; at < 4 * size; ++at) {
    cloud.coordinates.push_back(at % 4 == 3 ? random.index(3) : random.uniform());
  }
  return cloud;
}

double exact_log(const Mixture& mixture, const float* point, double start) {
  std::vector<double> terms{start};
  for (const float* centre = mixture.centres.data(); const float weight : mixture.weights) {
    double term = std::log(weight) - (point[3] == centre[3] ? 0 : mixture.shape.penalty[0]);
    for (int at = 0; at < 3; ++at)
      term -= std::pow(mixture.shape.sharpness[at] * (point[at] - centre[at]), 2);
    terms.push_back(term);
    centre += 4;
  }
  const double top = std::ranges::max(terms);
  double sum = 0;
  for (const double term : terms) sum += std::exp(term - top);
  return top + std::log(sum);
}

TEST(Mixture, IsAccurateAndTheSameWithAnyInstructions) {
  // The sharpest kernels are far too small for a float at every point.
  for (const float sharpness : {0.5F, 8.0F, 700.0F}) {
    Random random(3, 0);
    const Cloud centres = random_cloud(50, random);
    const Cloud points = random_cloud(29, random);
    std::vector<float> weights(centres.size());
    for (float& weight : weights) weight = 0.1 + random.uniform();
    const Mixture mixture{{{sharpness, 2 * sharpness, 1}, {1.5}}, centres.coordinates, weights};

    const float start = -2 * sharpness * sharpness;
    std::vector<float> fastest(points.size(), start);
    std::vector<float> baseline = fastest;
    add_mixture(mixture, points, fastest);
    add_mixture(mixture, points, baseline, Instructions::baseline);
    EXPECT_EQ(fastest, baseline);
    for (std::size_t at = 0; at < points.size(); ++at) {
      const double exact = exact_log(mixture, points[at], start);
      EXPECT_NEAR(fastest[at], exact, 1e-5 * (1 + std::abs(exact))) << sharpness;
    }
  }
}

}  // namespace
}  // namespace gpuherd::search
