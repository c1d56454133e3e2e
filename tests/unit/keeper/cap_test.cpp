#include <sys/mman.h>
#include <sys/stat.h>

#include <cstring>

#include "cap/embedded.hpp"
#include "cap/state.hpp"
#include "keeper/cap_file.hpp"
#include "keeper/cap_library.hpp"
#include "keeper/rig.hpp"

namespace gpuherd::keeper {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using Environment = std::vector<std::string>;

class Cap : public Rig {
 protected:
  Cap() { EXPECT_TRUE(create()); }

  Status create() const {
    return create_cap_file(path, {{"GPU-8932f937-0000-4000-8000-0000000000ff", 2_GiB}, {"GPU-b", {}}}, true);
  }

  /// Has `use` see the file as the job's processes do.
  void as_job(const std::function<void(cap::Header&)>& use) const {
    void* memory = ::mmap(nullptr, sizeof(cap::State), PROT_READ | PROT_WRITE, MAP_SHARED,
                          open_file(path, O_RDWR)->get(), 0);
    ASSERT_NE(memory, MAP_FAILED);
    use(static_cast<cap::State*>(memory)->header);
    ::munmap(memory, sizeof(cap::State));
  }

  const std::string path = folder + "/cap";
};

TEST_F(Cap, ShowsTheJobItsCardsAndEachChangeOfTheirLimits) {
  as_job([&](const cap::Header& header) {
    EXPECT_EQ(header.cards[0],
              (cap::Uuid{0x89, 0x32, 0xf9, 0x37, 0, 0, 0x40, 0, 0x80, 0, 0, 0, 0, 0, 0, 0xff}));
    EXPECT_EQ(header.limits[0], (2_GiB).count);
    EXPECT_EQ(header.limits[1], cap::no_limit);
    ASSERT_TRUE(set_cap_limits(path, {std::nullopt, 3_GiB}));
    EXPECT_EQ(header.limits[0], cap::no_limit);
    EXPECT_EQ(header.limits[1], (3_GiB).count);
  });
  EXPECT_FALSE(set_cap_limits(path, {1_GiB}));
}

TEST_F(Cap, HasARecordOnlyOfAnAttemptThatUsedCuda) {
  EXPECT_EQ(read_cap_record(path), std::nullopt);
  as_job([&](cap::Header& header) {
    cap::Record& record = header.record;
    record.used = record.failures = record.last_written = 1;
    record.peak = 40;
    record.slots[1].wanted = 70;
    record.slots[1].held = 30;
    record.slots[1].limit = 50;
    EXPECT_EQ(read_cap_record(path), (CapRecord{{40}, 1, CapRecord::Failure{{70}, {30}, Bytes{50}, true}}));
    record.slots[1].limit = cap::no_limit;
    record.last_survived = 1;
    EXPECT_EQ(read_cap_record(path), (CapRecord{{40}, 1, CapRecord::Failure{{70}, {30}, {}, false}}));

    ASSERT_TRUE(create());
    record.peak = 41;
    EXPECT_EQ(read_cap_record(path), std::nullopt);
  });
}

TEST_F(Cap, BoundsWhatAJobHasScribbled) {
  as_job([](cap::Header& header) {
    std::memset(static_cast<void*>(&header.record), 0x7f, sizeof header.record);
  });
  EXPECT_EQ(read_cap_record(path), (CapRecord{max_bytes, std::numeric_limits<int>::max(),
                                              CapRecord::Failure{max_bytes, max_bytes, max_bytes, false}}));
  as_job([](cap::Header& header) {
    std::memset(static_cast<void*>(&header.record), 0x80, sizeof header.record);
  });
  EXPECT_EQ(read_cap_record(path), CapRecord{});
}

TEST_F(Cap, NeitherWaitsNorCrashesOnAFileThatIsShortGoneOrAPipe) {
  const auto is_refused = [&] { return !read_cap_record(path) && !set_cap_limits(path, {1_GiB, 1_GiB}); };
  ASSERT_EQ(::truncate(path.c_str(), 100), 0);
  EXPECT_TRUE(is_refused());
  ASSERT_EQ(::unlink(path.c_str()), 0);
  EXPECT_TRUE(is_refused());
  ASSERT_EQ(::mkfifo(path.c_str(), 0600), 0);
  EXPECT_TRUE(is_refused());
}

TEST_F(Cap, UnpacksItsLibraryAndRepairsADamagedCopy) {
  const std::string library = *unpack_cap(folder);
  ASSERT_TRUE(cap::embedded_library().starts_with("\177ELF"));
  ASSERT_TRUE(write_file(library, "torn"));
  EXPECT_EQ(*unpack_cap(folder), library);
  EXPECT_TRUE(*read_file(library, 1 << 20) == cap::embedded_library());

  Environment environment;
  add_cap(environment, library, path);
  remove_cap(environment);
  EXPECT_THAT(environment, IsEmpty());
}

TEST_F(Cap, RefusesAFolderThatThePreloadVariableCannotName) {
  for (const char* name : {"/a b", "/a:b", "/$LIB"}) {
    EXPECT_THAT(unpack_cap(folder + name).error().message, HasSubstr("set GPUHERD_HOME"));
  }
}

TEST(CapVariables, KeepTheUsersPreloadsAndReplaceAnEarlierCap) {
  const Environment original{"A=1", "LD_PRELOAD=one.so /x/two.so"};
  Environment environment = original;
  add_cap(environment, "/old/libgpuherd-cap-1.so", "/first");
  add_cap(environment, "/new/libgpuherd-cap-2.so", "/second");
  EXPECT_THAT(environment, ElementsAre("A=1", "LD_PRELOAD=/new/libgpuherd-cap-2.so:one.so /x/two.so",
                                       "GPUHERD_CAP_FILE=/second"));
  remove_cap(environment);
  EXPECT_EQ(environment, original);
}

TEST(CapVariables, AreRemovedWhereverAJobHasMovedTheLibrary) {
  Environment environment{"LD_PRELOAD=a.so /libgpuherd-cap-1.so:b.so:/libgpuherd-cap-1.so", "GPUHERD_CAP=on"};
  remove_cap(environment);
  EXPECT_THAT(environment, ElementsAre("LD_PRELOAD=a.so b.so", "GPUHERD_CAP=on"));
}

}  // namespace
}  // namespace gpuherd::keeper
