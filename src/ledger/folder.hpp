#pragma once

#include <sys/types.h>

#include <string>
#include <vector>

#include "base/fd.hpp"
#include "ledger/entry.hpp"

namespace gpuherd::ledger {

/// Not under /dev/shm, where systemd removes an account's files when it logs out, nor under $TMPDIR, which
/// differs between accounts.
constexpr const char* default_folder = "/tmp/gpuherd-ledger";

/// The most that one listing takes in. The rest is ignored.
constexpr int max_listed_names = 8192;
constexpr int max_entries_of_an_account = 1024;
constexpr std::size_t max_bytes_of_an_account = std::size_t{1} << 20;

/// A file of the ledger that its writer still holds locked.
struct Entry {
  EntryName name;
  uid_t owner = 0;  ///< By the kernel's word.
  Time modified;
  std::string text;
};

struct Listing {
  std::vector<Entry> entries;
  bool cut_short = false;  ///< The folder has more than `max_listed_names`.
};

/// The ledger's folder, which every account can write. Nothing here follows a link or waits for a lock, so
/// no other account can hold it up.
class Folder {
 public:
  static Result<Folder> open(const std::string& path);
  /// The same, but one that is missing is made, open to all and sticky.
  static Result<Folder> open_or_create(const std::string& path);

  /// Also removes this account's entries that nobody holds any more.
  [[nodiscard]] Listing list() const;
  /// Whether this account has such an entry, and someone holds it. No listing need have reached it.
  [[nodiscard]] bool has_own(const EntryName& name) const;

  /// Adds or replaces an entry, whole and locked from the moment it appears. It counts for as long as a copy
  /// of the descriptor is open.
  [[nodiscard]] Result<Fd> post(const EntryName& name, std::string_view text) const;
  void remove(const EntryName& name) const;

  [[nodiscard]] Status check_writable() const;

 private:
  Folder(std::string path, Fd fd) : path_(std::move(path)), fd_(std::move(fd)) {}

  std::string path_;
  Fd fd_;
};

/// Ends a posted entry at once, whoever else has a copy of its descriptor.
void revoke(int entry);

}  // namespace gpuherd::ledger
