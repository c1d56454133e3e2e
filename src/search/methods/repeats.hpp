#pragma once

#include "search/sampler.hpp"

namespace gpuherd::search {

/// Runs each proposal of the config's method once with each seed, and tells the method the mean. The other
/// seeds are left out once one was too big, or when the point is no longer in the space.
std::unique_ptr<Sampler> make_repeats(const Config& config, Veto cannot_fit);

}  // namespace gpuherd::search
