#pragma once

#include <string>

#include "base/json_fwd.hpp"

// The cards of the API, and who holds them.

namespace gpuherd::cli {

/// `0,2`.
std::string indices_text(const Json& indices);
/// A card's label: `0`, or `0:1` for a MIG instance.
std::string label_of(const Json& card);
/// The labels of a job's or an attempt's cards: `0,2`.
std::string cards_text(const Json& holder);
/// A card's state, but `draining` or `drained` for one that is.
std::string card_state_text(const Json& card);
/// The queues that were given a card: `big,small`.
std::string queues_text(const Json& card);

}  // namespace gpuherd::cli
