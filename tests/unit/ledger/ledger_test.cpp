#include <latch>
#include <thread>

#include <gmock/gmock.h>
#include <rapidcheck.h>

#include "ledger/party.hpp"
#include "store/scratch_folder.hpp"

namespace gpuherd::ledger {
namespace {

using testing::IsEmpty;
using testing::SizeIs;

Lease lease_of(std::uint64_t mark, std::string uuid) {
  return {Mark{mark}, {{std::move(uuid), 6_GiB, true}}};
}

Claim some_claim() {
  return {Instant(5s), {{2, {{"GPU-a", 1_GiB, true}, {"GPU-b", {}, false}}}, {1, {{"MIG-c"}}}}};
}

TEST(Entries, ReadBackAsTheyWereWritten) {
  EXPECT_EQ(parse_lease(text_of(lease_of(7, "GPU-a"))), lease_of(7, "GPU-a"));
  EXPECT_EQ(parse_claim(text_of(some_claim())), some_claim());
  const EntryName name{0xab, ~0ULL, EntryName::Kind::claim};
  EXPECT_EQ(parse_entry_name(to_string(name)), name);
  EXPECT_EQ(parse_entry_name("ab.cd.lease"), std::nullopt);
}

TEST(Entries, MayHaveLinesAndWordsOfALaterRelease) {
  EXPECT_EQ(parse_lease("gpuherd lease 1\nmark 7\ncolour red\ncard GPU-a 6442450944 stated soon\n"),
            lease_of(7, "GPU-a"));
}

TEST(Entries, AreNothingWhenGarbled) {
  for (const char* cards : {"", "card a 1 alone", "card a -1 alone\n", "card a 1\n", "card  1 alone\n",
                            "card a 99999999999999999 alone\n", "card a 1 alone\ncard a 1 alone\n"})
    EXPECT_EQ(parse_lease(std::string("gpuherd lease 1\nmark 7\n") + cards), std::nullopt) << cards;
  for (const char* wants : {"", "card a 1 alone\n", "want 0\n", "want 65\n", "want\n"})
    EXPECT_EQ(parse_claim(std::string("gpuherd claim 1\nreleased 0\n") + wants), std::nullopt) << wants;
}

TEST(Entries, AreSafeToParseWhateverIsSplicedIn) {
  EXPECT_TRUE(rc::check([](const std::string& noise, std::uint8_t at, std::uint8_t length) {
    std::string text = text_of(some_claim());
    const std::optional<Claim> claim = parse_claim(text.replace(at % text.size(), length % 8, noise));
    if (claim) RC_ASSERT(parse_claim(text_of(*claim)) == claim);
  }));
}

class Parties : public testing::Test {
 protected:
  ScratchFolder scratch;
  std::string folder = scratch.path() + "/ledger";
  Party ada{folder, "ada's state"};
  Party bob{folder, "bob's state"};
};

TEST_F(Parties, StepBackOnlyFromALeaseThatTheyHadNotSeenOnTheSameCard) {
  ASSERT_TRUE(ada.take(lease_of(1, "GPU-a")));
  EXPECT_FALSE(bob.take(lease_of(2, "GPU-a")));
  EXPECT_THAT(ada.survey().leases, IsEmpty());
  EXPECT_TRUE(bob.take(lease_of(3, "GPU-b")));
  EXPECT_THAT(bob.survey().leases, SizeIs(1));
  EXPECT_TRUE(bob.take(lease_of(4, "GPU-a")));
}

TEST_F(Parties, NeverBothTakeACardThatBothSawFree) {
  for (int round = 0; round < 300; ++round) {
    if (round % 2 == 0) std::filesystem::remove_all(folder);
    std::latch start(2);
    bool bob_took = false;
    std::thread rival([&] { start.arrive_and_wait(), bob_took = bob.take(lease_of(2, "GPU-a")); });
    start.arrive_and_wait();
    const bool ada_took = ada.take(lease_of(1, "GPU-a"));
    rival.join();
    ASSERT_FALSE(ada_took && bob_took);
    ada.release(Mark{1});
    bob.release(Mark{2});
  }
}

TEST_F(Parties, PostAnAdoptedLeaseThatNoKeeperHolds) {
  ada.adopt(lease_of(1, "GPU-a"));
  ada.survey();
  EXPECT_THAT(bob.survey().leases, SizeIs(1));
  revoke(ada.file_of(Mark{1})->get());
  ada.survey();
  EXPECT_THAT(bob.survey().leases, IsEmpty());
}

TEST_F(Parties, IgnoreAClaimThatIsNotRenewedOrIsDatedAhead) {
  using File = std::filesystem::file_time_type;
  ada.claim(some_claim());
  for (const std::chrono::hours offset : {-1h, 1h}) {
    last_write_time(std::filesystem::directory_iterator(folder)->path(), File::clock::now() + offset);
    EXPECT_THAT(bob.survey().claims, IsEmpty());
    ada.renew_claim();
    EXPECT_THAT(bob.survey().claims, SizeIs(1));
  }
}

TEST_F(Parties, ReadOnlySoMuchOfOneAccount) {
  Lease large{.mark = Mark{}};
  for (std::size_t card = 0; card < max_cards; ++card) large.cards.push_back({strfmt("{:090}", card)});
  const std::size_t most = max_bytes_of_an_account / text_of(large).size();
  const Folder ledger = *Folder::open_or_create(folder);
  std::vector<Fd> files;
  for (std::uint64_t token = 0; token < most + 9; ++token)
    files.push_back(*ledger.post({1, token}, text_of(large)));
  EXPECT_THAT(ledger.list().entries, SizeIs(most));
}

}  // namespace
}  // namespace gpuherd::ledger
