#pragma once

#include <span>

#include "search/feedback.hpp"

namespace gpuherd::search {

/// How a point did over its runs with different seeds. It is too big if any run was, and has failed if most
/// did. Otherwise it has the means of its results, and is pruned if most of those were. Dropped runs do
/// not count.
Feedback mean_of(std::span<const Feedback* const> runs);

}  // namespace gpuherd::search
