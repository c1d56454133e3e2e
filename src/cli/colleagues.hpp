#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/json_fwd.hpp"
#include "cli/doctor/host_checks.hpp"

// What the answer of `GET /v1/gpus` says of other accounts. A daemon of an earlier release says nothing.

namespace gpuherd::cli {

/// Those that hold a part of the card.
const Json& colleagues_of(const Json& card);

/// `ada`, `ada (6G)` or `ada (2 jobs, 12G)` for each of them.
std::vector<std::string> holdings_on(const Json& card);

/// Sentences on who else waits, and on a ledger that cannot be used.
std::vector<std::string> ledger_lines(const Json& answer);

/// Nothing on a machine with no card.
std::optional<Check> check_ledger(const Json& answer);

}  // namespace gpuherd::cli
