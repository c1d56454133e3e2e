#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "core/reading.hpp"

// Where MIG instances are not like any other cards.

namespace gpuherd::core {

/// Whether `card` is an instance, and `id` names the whole card that it is a part of.
bool names_parent(std::string_view id, const CardReading& card);

/// A card that has failed no longer lists its instances. This puts those of the `last` reading in its place,
/// with its fault, so that jobs that name one still wait for it.
void recall_instances(std::vector<CardReading>& cards, const std::vector<CardReading>& last);

/// Of the instances that draw on one memory, leaves a single one usable, so that no memory is promised twice:
/// one whose UUID `is_given` to a job or that has a lease, else the first. It is charged with the others'
/// processes.
void keep_one_to_a_pool(std::vector<CardReading>& cards,
                        const std::function<bool(const std::string&)>& is_given);

}  // namespace gpuherd::core
