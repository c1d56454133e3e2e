#include "ledger/party.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>

#include "base/clock.hpp"
#include "base/digest.hpp"
#include "base/process.hpp"

namespace gpuherd::ledger {
namespace {

/// By the folder itself, since one can have several paths, and two containers can use one path for two.
std::uint64_t name_for(const std::string& state) {
  struct stat folder{};
  const std::string identity =
      ::stat(state.c_str(), &folder) == 0 ? strfmt("{} {}", folder.st_dev, folder.st_ino) : state;
  return static_cast<std::uint64_t>(digest_of(identity));
}

bool overlap(const Lease& a, const Lease& b) {
  return std::ranges::find_first_of(a.cards, b.cards, {}, &Share::uuid, &Share::uuid) != a.cards.end();
}

}  // namespace

Party::Party(std::string folder, const std::string& state)
    : folder_(std::move(folder)),
      id_{::geteuid(), name_for(state)},
      claim_name_{id_.name, random_bits(), EntryName::Kind::claim} {
  // With a slash at its end, a link would be followed.
  while (folder_.size() > 1 && folder_.ends_with('/')) folder_.pop_back();
}

Survey Party::survey() {
  const std::vector<Entry> entries = list();
  // A cleaner of /tmp has removed it, or its keeper died while there was no daemon.
  for (auto& [mark, held] : leases_) {
    if (std::ranges::find(entries, name_of(mark), &Entry::name) == entries.end() && !is_posted(name_of(mark)))
      held.file = post(name_of(mark), text_of(held.lease));
  }
  Survey others = others_in(entries);
  surveyed_.clear();
  for (const auto& [key, lease] : others.leases) surveyed_.insert(key);
  return others;
}

bool Party::take(Lease lease) {
  Fd file = post(name_of(lease.mark), text_of(lease));
  for (const auto& [key, theirs] : others_in(list()).leases) {
    if (surveyed_.contains(key) || !overlap(lease, theirs)) continue;
    remove(name_of(lease.mark));
    return false;
  }
  const Mark mark = lease.mark;
  leases_.emplace(mark, Held{std::move(lease), std::move(file)});
  return true;
}

void Party::adopt(Lease lease) {
  const Mark mark = lease.mark;
  leases_.emplace(mark, Held{std::move(lease), Fd()});
}

const Fd* Party::file_of(Mark mark) const {
  const auto held = leases_.find(mark);
  return held != leases_.end() && held->second.file ? &held->second.file : nullptr;
}

void Party::release(Mark mark) {
  if (leases_.erase(mark) > 0) remove(name_of(mark));
}

void Party::claim(std::optional<Claim> claim) {
  if (claim == claim_) return;
  claim_ = std::move(claim);
  claim_file_ = claim_ ? post(claim_name_, text_of(*claim_)) : Fd();
  if (!claim_file_) remove(claim_name_);
}

void Party::renew_claim() {
  struct stat file{};
  if (::fstat(claim_file_.get(), &file) == 0 && file.st_nlink > 0) {
    ::futimens(claim_file_.get(), nullptr);
  } else if (claim_) {
    claim_file_ = post(claim_name_, text_of(*claim_));
  }
}

std::optional<std::string> Party::fault() const {
  if (fault_ || !cut_short_) return fault_;
  return strfmt("the ledger {} has too many files, and leases beyond the first {} go unseen", folder_,
                max_listed_names);
}

EntryName Party::name_of(Mark mark) const {
  return {id_.name, static_cast<std::uint64_t>(mark), EntryName::Kind::lease};
}

Survey Party::others_in(const std::vector<Entry>& entries) const {
  Survey others;
  for (const Entry& entry : entries) {
    const PartyId party{entry.owner, entry.name.party};
    if (party == id_) continue;
    if (entry.name.kind == EntryName::Kind::lease) {
      if (const std::optional<Lease> lease = parse_lease(entry.text))
        others.leases.emplace(std::pair(party, lease->mark), *lease);
    } else if (std::chrono::abs(wall_now() - entry.modified) < claim_life &&
               others.claims.size() < max_claims) {
      if (std::optional<Claim> claim = parse_claim(entry.text))
        others.claims.emplace(party, *std::move(claim));
    }
  }
  return others;
}

/// The folder is opened for each use, since it may be removed and made anew at any time.
std::vector<Entry> Party::list() {
  cut_short_ = false;
  const Result<Folder> folder = Folder::open(folder_);
  if (!folder) {
    // The first lease makes it.
    if (folder.error().system_code != ENOENT) fault_ = folder.error().message;
    return {};
  }
  if (const Status writable = folder->check_writable(); !writable) {
    fault_ = writable.error().message;
  } else if (leases_.empty()) {
    fault_.reset();
  }
  Listing listing = folder->list();
  cut_short_ = listing.cut_short;
  return std::move(listing.entries);
}

/// A listing can miss it, and to post it again would replace the file that its keeper holds.
bool Party::is_posted(const EntryName& name) const {
  const Result<Folder> folder = Folder::open(folder_);
  return folder && folder->has_own(name);
}

Fd Party::post(const EntryName& name, const std::string& text) {
  const Result<Folder> folder = Folder::open_or_create(folder_);
  Result<Fd> file = folder ? folder->post(name, text) : folder.error();
  fault_ = file ? std::nullopt : std::optional(file.error().message);
  return file ? *std::move(file) : Fd();
}

void Party::remove(const EntryName& name) const {
  if (const Result<Folder> folder = Folder::open(folder_)) folder->remove(name);
}

}  // namespace gpuherd::ledger
