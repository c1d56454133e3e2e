#pragma once

#include "search/sampler.hpp"

namespace gpuherd::search {

/// Population-based training, as in NNI. When a whole generation has ended, its worst members and those that
/// did not complete go on from the checkpoints of the best, with their parameters perturbed.
std::unique_ptr<Sampler> make_pbt(const Config& config, Veto cannot_fit);

}  // namespace gpuherd::search
