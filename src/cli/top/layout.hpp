#pragma once

#include "cli/top/panes.hpp"

namespace gpuherd::cli::top {

/// The whole screen: exactly `size.rows` lines of exactly `size.columns`, however small that is.
Lines draw(const State& state, Size size);

/// For a file or a pipe: every card, sweep and job of a state with a snapshot, and no log or keys.
Lines draw_report(const State& state, std::size_t columns);

}  // namespace gpuherd::cli::top
