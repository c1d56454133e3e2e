#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/bytes.hpp"
#include "base/time.hpp"

// What the ledger says of the other parties on this machine. A party is one daemon with its jobs, and most
// often another account's. It may say anything within the ledger's bounds.

namespace gpuherd::core {

/// What one job of another party was promised on one card.
struct Lease {
  std::string party;
  std::string owner;       ///< The account's name.
  std::uint64_t mark = 0;  ///< Worn by the job's processes.
  Bytes reserved;
  bool stated = false;        ///< Its owner gave the size. Otherwise the card is that party's alone.
  std::optional<Bytes> used;  ///< Where the driver lists its processes.

  bool operator==(const Lease&) const = default;
};

/// What a waiting job needs, and where it could have it.
struct Want {
  struct Option {
    std::string uuid;
    std::optional<Bytes> stated;  ///< Nothing if it cannot share the card with another party.

    bool operator==(const Option&) const = default;
  };

  int count = 1;
  std::vector<Option> cards;

  bool operator==(const Want&) const = default;
};

/// Another party's word that it waits for cards.
struct Claim {
  std::string party;
  std::string owner;
  std::vector<Want> wants;
  Instant last_release;     ///< When it last gave up a card.
  int cards_elsewhere = 0;  ///< How many it holds that our driver does not list.
};

/// The leases are with their cards.
struct LedgerReading {
  std::string folder;
  std::optional<std::string> fault;  ///< Why other parties cannot learn of our jobs.
  std::vector<Claim> claims;
};

}  // namespace gpuherd::core
