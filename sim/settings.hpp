#pragma once

#include <span>
#include <string_view>

#include "base/result.hpp"
#include "machine.hpp"

// The `KEY=VALUE` words of `gpuherd-sim`. They take effect in order, up to the first wrong one.

namespace gpuherd::sim {

using Words = std::span<const std::string_view>;

Status configure_card(Machine& machine, int index, Words settings);
Status configure_driver(Driver& driver, Words settings);
Status configure_foreign(Client& client, Words settings);

}  // namespace gpuherd::sim
