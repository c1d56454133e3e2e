#include "search/analysis/pareto.hpp"

#include <algorithm>

#include <gmock/gmock.h>

#include "search/random.hpp"

namespace gpuherd::search {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using Losses = std::vector<std::vector<double>>;

TEST(Pareto, ATrialDominatesOnlyIfItIsBetterSomewhereAndWorseNowhere) {
  using Loss = std::vector<double>;
  EXPECT_TRUE(dominates(Loss{1, 2}, Loss{1, 3}));
  EXPECT_FALSE(dominates(Loss{1, 2}, Loss{1, 2}));
  EXPECT_FALSE(dominates(Loss{0, 4}, Loss{1, 3}));
}

TEST(Pareto, KeepsEqualTrialsTogether) {
  EXPECT_THAT(pareto_front(Losses{{2, 2}, {3, 1}, {2, 3}, {1, 5}, {2, 2}, {2, 3}}), ElementsAre(0, 1, 3, 4));
  EXPECT_THAT(pareto_front(Losses{{4}, {1}, {2}, {1}}), ElementsAre(1, 3));
  EXPECT_THAT(pareto_front({}), IsEmpty());
}

TEST(Pareto, AgreesWithComparingEveryPair) {
  for (int round = 0; round < 100; ++round) {
    Random random(1, round);
    Losses losses(1 + random.index(40), std::vector<double>(1 + round % 5));
    for (auto& trial : losses) {
      for (double& loss : trial) loss = static_cast<double>(random.index(2 + round % 7));
    }
    std::vector<std::size_t> expected;
    for (std::size_t at = 0; at < losses.size(); ++at) {
      const auto is_better = [&](const auto& other) { return dominates(other, losses[at]); };
      if (std::ranges::none_of(losses, is_better)) expected.push_back(at);
    }
    EXPECT_EQ(pareto_front(losses), expected) << "round " << round;
  }
}

}  // namespace
}  // namespace gpuherd::search
