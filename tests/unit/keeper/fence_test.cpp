#include "keeper/fence.hpp"

#include <gmock/gmock.h>

#include "keeper/probes.hpp"

namespace gpuherd::keeper {
namespace {

using testing::HasSubstr;

TEST(Fence, HidesOnlyTheNodesOfOtherCards) {
  const std::vector<unsigned> kept{1, 12};
  for (const char* name : {"nvidia0", "nvidia2", "nvidia11"}) EXPECT_TRUE(is_fenced_off(name, kept)) << name;
  for (const char* name : {"nvidia1", "nvidia12", "nvidiactl", "nvidia-uvm", "nvidia-caps", "nvidia", "tty0"})
    EXPECT_FALSE(is_fenced_off(name, kept)) << name;
}

TEST(Fence, PassesItsProbeOnlyIfBothLibrariesShowJustTheKeptCard) {
  EXPECT_EQ(fault_behind_fence({.nvml_cards = {{"a"}}, .cuda_uuids = {"a"}}, "a"), "");
  EXPECT_THAT(fault_behind_fence({.nvml_cards = {{"a"}}, .cuda_uuids = {"b"}}, "a"),
              HasSubstr("CUDA shows b instead of a"));
  EXPECT_THAT(fault_behind_fence({.nvml_cards = {{}, {"a"}}, .cuda_uuids = {"a"}}, "a"),
              HasSubstr("NVML shows a closed card and a"));
  EXPECT_THAT(
      fault_behind_fence({.nvml_cards = {{"a"}}, .cuda_uuids = {"a"}, .cuda_failure = "no context"}, "a"),
      HasSubstr("no context"));
}

TEST(Fence, AroundNoCardPassesIfNoneCanBeOpened) {
  EXPECT_EQ(fault_behind_fence({.nvml_failure = "not found", .cuda_failure = "no device"}, ""), "");
  EXPECT_THAT(fault_behind_fence({.cuda_uuids = {"a"}}, ""), HasSubstr("shows a instead of no card"));
}

}  // namespace
}  // namespace gpuherd::keeper
