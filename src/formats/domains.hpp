#pragma once

#include <optional>

#include "formats/field.hpp"
#include "search/space/space.hpp"

// The parts of a search space that NNI's files and native ones write alike.

namespace gpuherd::formats {

std::optional<search::Domain> read_constant(const Field& field);

/// A choice between the items of a list, each taken as it is.
std::optional<search::Choice> read_constants(const Field& list);

/// `range` as a domain, or the reason why nothing can be drawn from it as a fault at `field`.
template <typename Range>
std::optional<search::Domain> checked_range(const Field& field, const Range& range) {
  if (!field.accept(search::check_range(range))) return std::nullopt;
  return search::Domain{range};
}

}  // namespace gpuherd::formats
