#include "gpu/host.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <filesystem>

#include <gmock/gmock.h>

#include "base/files.hpp"
#include "gpu/sighting.hpp"

namespace gpuherd::gpu {
namespace {

constexpr int no_such_pid = 5'000'000;

/// What `directory` makes of this process, when the driver lists it together with `other`.
Process self_beside(ProcessDirectory& directory, std::optional<int> other) {
  std::vector<Device> devices{{.processes = std::vector<Process>{{.pid = ::getpid()}}}};
  if (other) devices.push_back({.processes = std::vector<Process>{{.pid = *other}}});
  directory.identify(devices);
  return devices[0].processes->at(0);
}

TEST(ProcessDirectory, BelievesEveryPidOnTheHost) {
  ProcessDirectory directory(true);
  EXPECT_TRUE(self_beside(directory, no_such_pid).visible);
}

TEST(ProcessDirectory, DoubtsPidsInAContainerOnlyWhileOneNamesNobody) {
  ASSERT_TRUE(wear_mark(random_mark()));
  ProcessDirectory directory(false);
  EXPECT_EQ(self_beside(directory, no_such_pid), Process{.pid = ::getpid()});
  EXPECT_EQ(self_beside(directory, std::nullopt).mark, mark_of(0));
}

TEST(ProcessDirectory, BelievesADoubtfulPidThatHasTheDriverOpen) {
  const std::string folder = strfmt("{}gpuherd-nodes-{}", testing::TempDir(), ::getpid());
  ASSERT_TRUE(make_folders(folder));
  const Fd node = *open_file(folder + "/nvidiactl", O_RDONLY | O_CREAT);
  ProcessDirectory directory(false);
  EXPECT_TRUE(self_beside(directory, no_such_pid).visible);
  std::filesystem::remove_all(folder);
}

TEST(ProcessDirectory, TakesNoAlarmAtAProcessThatIsListedAfterItsEnd) {
  const pid_t child = ::fork();
  if (child == 0) ::_exit(0);
  ProcessDirectory directory(false);
  self_beside(directory, child);
  ASSERT_EQ(::waitpid(child, nullptr, 0), child);
  for (int reading = 0; reading < 2; ++reading) EXPECT_TRUE(self_beside(directory, child).visible);
}

TEST(Sighting, IsFoundAmongWhatOtherLibrariesPrint) {
  const Sighting sighting{"/n\xff", {{"GPU-a", 3}, {}}, "slow", {"GPU-a"}, "no\ncontext", true};
  EXPECT_EQ(find_sighting("hello\n{}\n7\n" + encode_sighting(sighting) + "\nbye"), sighting);
  EXPECT_EQ(find_sighting("hello\n{}\n"), std::nullopt);
}

}  // namespace
}  // namespace gpuherd::gpu
