#include "keeper/cap_file.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <charconv>
#include <cstddef>
#include <limits>
#include <memory>

#include "base/files.hpp"
#include "cap/state.hpp"

// The file is read and written, never mapped: a job that truncated it would end the daemon with SIGBUS.

namespace gpuherd::keeper {
namespace {

/// The job could have put a pipe or a link in the file's place.
constexpr int warily = O_NONBLOCK | O_NOFOLLOW;

/// The digits of `GPU-8932f937-…` or `MIG-…`. Other text gives a value that no card has.
cap::Uuid uuid_bytes(std::string_view text) {
  std::string digits(text.substr(text.find('-') + 1));
  std::erase(digits, '-');
  cap::Uuid bytes{};
  if (digits.size() != 2 * bytes.size()) return {};
  for (const char* next = digits.data(); std::uint8_t& byte : bytes) {
    if (std::from_chars(next, next + 2, byte, 16).ptr != next + 2) return {};
    next += 2;
  }
  return bytes;
}

Bytes bounded(std::int64_t count) { return std::clamp(Bytes{count}, Bytes{}, max_bytes); }

std::int64_t stored(std::optional<Bytes> limit) {
  return limit ? bounded(limit->count).count : cap::no_limit;
}

bool read_header(const Fd& file, cap::Header& header) {
  return ::pread(file.get(), &header, sizeof header, 0) == sizeof header && header.magic == cap::state_magic;
}

std::optional<CapRecord::Failure> last_failure(const cap::Record& record) {
  const std::int64_t number = record.last_written;
  if (number <= 0) return std::nullopt;
  const cap::Failure& slot = record.slots[number % cap::failure_slots];
  return CapRecord::Failure{.wanted = bounded(slot.wanted),
                            .held = bounded(slot.held),
                            .limit = slot.limit < 0 ? std::nullopt : std::optional(bounded(slot.limit)),
                            .final = record.last_survived < number};
}

}  // namespace

Status create_cap_file(const std::string& path, const std::vector<CapCard>& cards, bool limits_are_sizes) {
  if (std::ssize(cards) > cap::max_cards) {
    return failure("the memory cap covers at most {} GPUs, not {}", cap::max_cards, cards.size());
  }
  const auto state = std::make_unique<cap::State>();
  cap::Header& header = state->header;
  header.magic = cap::state_magic;
  header.limits_are_sizes = limits_are_sizes;
  for (const CapCard& card : cards) {
    header.cards[header.card_count] = uuid_bytes(card.uuid);
    header.limits[header.card_count++] = stored(card.limit);
  }
  // Whoever still maps an earlier file keeps that one. The new one is written in full, since a store to a
  // hole on a full disk would end the job with SIGBUS.
  ::unlink(path.c_str());
  return write_file(path, {reinterpret_cast<const char*>(state.get()), sizeof(cap::State)});
}

Status set_cap_limits(const std::string& path, const std::vector<std::optional<Bytes>>& limits) {
  const Fd file = GPUHERD_TRY(open_file(path, O_RDWR | warily));
  cap::Header header;
  if (!read_header(file, header) || header.card_count != std::ssize(limits) ||
      header.card_count > cap::max_cards) {
    return failure("{} is not the memory cap's file for a job with that many GPUs", path);
  }
  for (int card = 0; card < header.card_count; ++card) header.limits[card] = stored(limits[card]);
  if (::pwrite(file.get(), &header.limits, sizeof header.limits, offsetof(cap::Header, limits)) < 0) {
    return os_failure("cannot write {}", path);
  }
  return {};
}

std::optional<CapRecord> read_cap_record(const std::string& path) {
  const Result<Fd> file = open_file(path, O_RDONLY | warily);
  cap::Header header;
  if (!file || !read_header(*file, header) || header.record.used == 0) return std::nullopt;
  const cap::Record& record = header.record;
  const std::int64_t failures = std::clamp<std::int64_t>(record.failures, 0, std::numeric_limits<int>::max());
  return CapRecord{.peak = bounded(record.peak),
                   .failures = static_cast<int>(failures),
                   .last_failure = failures > 0 ? last_failure(record) : std::nullopt};
}

}  // namespace gpuherd::keeper
