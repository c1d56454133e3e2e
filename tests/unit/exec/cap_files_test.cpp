#include "exec/cap_files.hpp"

#include <filesystem>

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "store/scratch_folder.hpp"

namespace gpuherd::exec {
namespace {

class CapFile : public testing::Test {
 protected:
  ScratchFolder scratch;
  const keeper::Spool spool{scratch.path()};
  const keeper::AttemptKey key{7, 1};
  core::effect::Start start{
      .job = {.id = core::JobId{7},
              .attempts = {{.gpus = {{"GPU-00112233-4455-6677-8899-aabbccddeeff", 0}}}}},
      .limits = core::Limits{1_GiB}};
  CapFiles files{spool};
};

TEST_F(CapFile, LastsAcrossDaemonsUntilItsAttemptIsRetired) {
  const std::string path = files.create(key, start);
  const std::string made = *read_file(path, std::size_t{1} << 26);
  EXPECT_TRUE(spool.live()->empty());

  CapFiles later(spool);
  later.adopt(key);
  later.set_limits(key, {2_GiB});
  EXPECT_TRUE(*read_file(path, std::size_t{1} << 26) != made);
  EXPECT_FALSE(later.record(key));
  later.remove(key);
  EXPECT_FALSE(std::filesystem::exists(path));
}

TEST_F(CapFile, AJobRunsWithoutOneIfItHasNoLimitsOrNoneCanBeMade) {
  EXPECT_EQ(files.create(key, {.job = start.job}), "");
  ASSERT_TRUE(make_folders(spool.cap_file(key) + "/in the way"));
  EXPECT_EQ(files.create(key, start), "");
}

}  // namespace
}  // namespace gpuherd::exec
