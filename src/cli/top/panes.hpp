#pragma once

#include "base/json_fwd.hpp"
#include "cli/top/line.hpp"
#include "cli/top/state.hpp"

// The parts of the screen, without their borders. Each takes a state that has a snapshot, and gives at most
// `room.rows` lines.

namespace gpuherd::cli::top {

struct Size {
  std::size_t columns = 0;
  std::size_t rows = 0;
};

/// Each card's memory and load, on up to three rows.
Lines card_pane(const State& state, Size room);
/// What the glyphs of a memory bar mean.
Line memory_legend();
/// The colour of a job in the bars and the list.
Ink ink_of_job(const Json& id);

/// Trouble with the store or the driver, and the findings on running jobs.
Lines alert_pane(const State& state, Size room);

/// These two scroll to keep the selection in view.
Lines sweep_pane(const State& state, Size room);
Lines job_pane(const State& state, Size room);

/// `3 running · 12 waiting · 1 failed`.
Line job_tally(const Snapshot& snapshot);

/// All that there is to say of the selection, and the end of its log.
Lines detail_pane(const State& state, Size room);

}  // namespace gpuherd::cli::top
