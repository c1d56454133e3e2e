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
  std::vector<CardReading> cards;

  /// Whether a running job is on any of them.
  [[nodiscard]] bool covers(const Job& job) const;
};

/// Each of `words` is a queue's name, or else a card's index or UUID.
Result<Drain> parse_drain(std::span<const std::string> words, const Resources& resources);

Status set_drained(Queues& queues, const Drain& drain, bool drained);

}  // namespace gpuherd::core
