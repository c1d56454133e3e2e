#pragma once

#include <vector>

#include "core/job.hpp"
#include "keeper/spool.hpp"
#include "search/stopping/curve.hpp"

namespace gpuherd::exec {

/// What an ended trial's last attempt reported of the metric that early stopping follows. Empty for any
/// other job, and if its record is gone. It may be called on any thread.
std::vector<search::CurvePoint> stored_curve(const keeper::Spool& spool, const core::Job& trial);

}  // namespace gpuherd::exec
