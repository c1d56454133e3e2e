#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>

#include <gmock/gmock.h>

#include "store/schema.hpp"
#include "store/scratch_folder.hpp"
#include "store/worker.hpp"

namespace {

std::atomic<int> syncs_of_logs = 0;

int sync_and_count(int fd) {
  if (std::filesystem::read_symlink("/proc/self/fd/" + std::to_string(fd)).string().ends_with("-wal"))
    ++syncs_of_logs;
  return static_cast<int>(::syscall(SYS_fsync, fd));
}

}  // namespace

// SQLite calls one of these, as it was built.
extern "C" int fsync(int fd) { return sync_and_count(fd); }
extern "C" int fdatasync(int fd) { return sync_and_count(fd); }

namespace gpuherd::store {
namespace {

TEST(Syncing, ANewDaemonSyncsTheCommitThatAKilledOneOnlyWrote) {
  const ScratchFolder folder;
  const std::string path = folder.path() + "/store.db";
  {
    Database killed(path);
    prepare_schema(killed);
    killed.execute("PRAGMA synchronous = OFF");
    Store(killed).add_receipt("key", "answer", Time());
  }
  syncs_of_logs = 0;

  Loop loop;
  const auto load = [](Store& store) -> Status {
    EXPECT_EQ(store.receipt("key"), "answer");
    return {};
  };
  const Result<std::unique_ptr<Worker>> worker = Worker::open(path, loop, [](const auto&) {}, load);
  ASSERT_TRUE(worker);
  EXPECT_GT(syncs_of_logs, 0);
}

}  // namespace
}  // namespace gpuherd::store
