#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/mark.hpp"
#include "base/time.hpp"

// The text of the ledger's files, which docs/shared-server.md describes. Pure. Other accounts write what is
// parsed here, so any bytes must be safe, and what comes out is within the limits below.

namespace gpuherd::ledger {

constexpr std::size_t max_entry_bytes = std::size_t{64} << 10;
constexpr std::size_t max_cards = 64;
constexpr std::size_t max_wants = 8;
/// No card has as much, and the sum over a full ledger cannot overflow.
constexpr Bytes max_size{std::int64_t{1} << 44};

/// A card, or a part of one. No list names a card twice.
struct Share {
  std::string uuid;
  Bytes size;
  bool stated = false;  ///< The job's owner gave the size, so other parties may have the rest.

  bool operator==(const Share&) const = default;
};

/// What a running job was given.
struct Lease {
  Mark mark{};
  std::vector<Share> cards;

  bool operator==(const Lease&) const = default;
};

/// A waiting job could run on any `count` of `cards`.
struct Want {
  int count = 1;
  std::vector<Share> cards;

  bool operator==(const Want&) const = default;
};

/// What a party waits for.
struct Claim {
  Instant last_release;
  std::vector<Want> wants;

  bool operator==(const Claim&) const = default;
};

/// What lies beyond the limits is left out.
std::string text_of(const Lease& lease);
std::string text_of(const Claim& claim);

/// Nothing if it is garbled. A line that begins with an unknown word is skipped.
std::optional<Lease> parse_lease(std::string_view text);
std::optional<Claim> parse_claim(std::string_view text);

/// `PARTY.TOKEN.KIND`, the first two as 16 hexadecimal digits each.
struct EntryName {
  enum class Kind { lease, claim, draft };

  std::uint64_t party = 0;
  std::uint64_t token = 0;
  Kind kind = Kind::lease;

  bool operator==(const EntryName&) const = default;
};

std::string to_string(const EntryName& name);
std::optional<EntryName> parse_entry_name(std::string_view text);

}  // namespace gpuherd::ledger
