#pragma once

#include "search/sampler.hpp"

namespace gpuherd::search {

/// Hyperband and BOHB. A bracket runs new points on a small budget. When a whole rung has ended, its best
/// points run again on the next, as new trials. Promotions go before new points.
std::unique_ptr<Sampler> make_brackets(const Config& config, Veto cannot_fit);

}  // namespace gpuherd::search
