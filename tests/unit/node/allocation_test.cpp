#include "node/allocation.hpp"

#include <gmock/gmock.h>

#include "base/format.hpp"

namespace gpuherd::node {
namespace {

using Strings = std::vector<std::string>;
using testing::ElementsAre;
using testing::UnorderedElementsAre;

/// A card with no UUID is one that a cgroup has closed.
Strings cards_for(const std::string& list, const Strings& uuids) {
  std::vector<core::CardReading> cards;
  for (const std::string& uuid : uuids)
    cards.push_back({.index = static_cast<int>(cards.size()), .uuid = uuid});
  Strings found;
  for (const core::Grant& grant :
       Allocation{.variables = {"CUDA_VISIBLE_DEVICES=" + list}}.cards_among(cards))
    found.push_back(strfmt("{} {}", grant.index, grant.uuid));
  return found;
}

TEST(Allocation, WithoutACgroupSlurmsListNamesTheDriversCards) {
  EXPECT_THAT(cards_for("0,2", {"GPU-a", "GPU-b", "GPU-c"}), ElementsAre("0 GPU-a", "2 GPU-c"));
  EXPECT_THAT(cards_for("GPU-b", {"GPU-a", "GPU-b"}), ElementsAre("1 GPU-b"));
}

TEST(Allocation, InsideACgroupTheCardsThatAnswerAreItsOwn) {
  EXPECT_THAT(cards_for("0", {"", "GPU-b", ""}), ElementsAre("1 GPU-b"));
  EXPECT_THAT(cards_for("3", {"GPU-d"}), ElementsAre("0 GPU-d"));
}

TEST(Allocation, WithNoDriverItsCardsHaveOnlyNumbers) {
  EXPECT_THAT(cards_for("1,3", {}), ElementsAre("1 ", "3 "));
  EXPECT_THAT(cards_for("NoDevFiles", {"GPU-a"}), ElementsAre());
}

TEST(Allocation, TheNodesVariablesReplaceTheLoginNodes) {
  const Allocation allocation{.variables = {"SLURM_JOB_ID=7", "HOSTNAME=n1"}};
  const core::Context context{.environment = {"A=1", "SLURM_JOB_ID=3", "SLURM_NTASKS=8", "SLURM_CONF=/c",
                                              "TMPDIR=/login", "HOSTNAME=l"}};
  EXPECT_THAT(allocation.adapt(context).environment,
              UnorderedElementsAre("A=1", "SLURM_CONF=/c", "SLURM_JOB_ID=7", "HOSTNAME=n1"));
}

}  // namespace
}  // namespace gpuherd::node
