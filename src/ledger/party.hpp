#pragma once

#include <compare>
#include <map>
#include <set>

#include "ledger/folder.hpp"

namespace gpuherd::ledger {

/// A claim is to be renewed this often. One that has not been for `claim_life` is ignored, so a daemon that
/// hangs keeps no card idle.
constexpr Duration claim_renewal = 1s;
constexpr Duration claim_life = 5s;
constexpr std::size_t max_claims = 64;

/// One daemon with its jobs. The account is part of it, so that none can speak for another.
struct PartyId {
  uid_t account = 0;
  std::uint64_t name = 0;

  auto operator<=>(const PartyId&) const = default;
};

/// What the other parties hold and wait for.
struct Survey {
  std::map<std::pair<PartyId, Mark>, Lease> leases;
  std::map<PartyId, Claim> claims;
};

/// Our own part in a ledger. While the folder cannot be used, all goes on as if we were alone, and `fault`
/// says why.
class Party {
 public:
  /// The party is that of the state folder `state`, whichever daemon serves it.
  Party(std::string folder, const std::string& state);
  /// Withdraws the claim. The leases stay with their keepers.
  ~Party() { claim(std::nullopt); }
  Party(const Party&) = delete;
  Party& operator=(const Party&) = delete;

  /// Reads the ledger, and posts again any lease of ours that has gone from it.
  Survey survey();

  /// Posts `lease`, unless another party has leased one of its cards since the last survey. Each party posts
  /// before it looks, so of two that pick a card at once at least one steps back, and none waits for a lock.
  [[nodiscard]] bool take(Lease lease);
  /// For a job that an earlier daemon started.
  void adopt(Lease lease);
  /// What the job's keeper is to hold. Null if the lease could not be posted.
  [[nodiscard]] const Fd* file_of(Mark mark) const;
  void release(Mark mark);

  /// Posts, replaces or withdraws our claim.
  void claim(std::optional<Claim> claim);
  void renew_claim();

  [[nodiscard]] const std::string& folder() const { return folder_; }
  [[nodiscard]] std::optional<std::string> fault() const;
  [[nodiscard]] bool is_named_in(const EntryName& name) const { return name.party == id_.name; }

 private:
  struct Held {
    Lease lease;
    Fd file;  ///< Our copy keeps the lease while a killed keeper's job is cleared away.
  };

  [[nodiscard]] EntryName name_of(Mark mark) const;
  [[nodiscard]] Survey others_in(const std::vector<Entry>& entries) const;
  std::vector<Entry> list();
  [[nodiscard]] bool is_posted(const EntryName& name) const;
  Fd post(const EntryName& name, const std::string& text);
  void remove(const EntryName& name) const;

  std::string folder_;
  PartyId id_;
  std::map<Mark, Held> leases_;
  std::set<std::pair<PartyId, Mark>> surveyed_;
  EntryName claim_name_;
  std::optional<Claim> claim_;
  Fd claim_file_;
  std::optional<std::string> fault_;
  bool cut_short_ = false;  ///< The latest listing was.
};

}  // namespace gpuherd::ledger
