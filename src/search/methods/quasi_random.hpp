#pragma once

#include <cstdint>
#include <memory>

#include "search/model.hpp"

namespace gpuherd::search {

/// A scrambled Sobol sequence, which covers the space more evenly than chance. Trial `number` gets the
/// point of that number, whatever the results; if the filter refuses it, the choice is left to chance.
/// Keeps a reference to `layout`.
std::unique_ptr<Model> make_quasi_random(const Layout& layout, std::uint64_t seed);

}  // namespace gpuherd::search
