#pragma once

#include <cstdint>
#include <memory>

#include "search/model.hpp"

namespace gpuherd::search {

/// Bayesian optimisation. After a quasi-random start it fits Gaussian processes to the trials, afresh for
/// each proposal, and proposes the point from which they promise most. Keeps a reference to `layout`.
std::unique_ptr<Model> make_gp(const Layout& layout, const GpOptions& options, std::uint64_t seed);

}  // namespace gpuherd::search
