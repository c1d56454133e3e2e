#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/queue.hpp"
#include "core/resources.hpp"

namespace gpuherd::core {

/// What is taken out of service, or put back.
struct Drain {
  std::vector<std::string> queues;
  /// As they are stored. A card in MIG mode has its own UUID here, so its drain outlasts its instances.
  std::vector<std::string> gpu_ids;
  std::vector<CardReading> cards;  ///< Those that they name now.

  /// Whether a running job is on any of them.
  [[nodiscard]] bool covers(const Job& job) const;
};

/// Each of `words` is a queue's name, or else a card's index or UUID.
Result<Drain> parse_drain(std::span<const std::string> words, const Resources& resources);

/// Refuses to put back a part of what was drained as a whole.
Status check_undrain(const Drain& drain, const Resources& resources);

Status set_drained(Queues& queues, const Drain& drain, bool drained);

}  // namespace gpuherd::core
