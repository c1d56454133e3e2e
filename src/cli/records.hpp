#pragma once

#include <functional>
#include <vector>

#include "base/result.hpp"
#include "keeper/spool.hpp"
#include "output/report.hpp"

namespace gpuherd::cli {

/// Hands over the reports in an attempt's record, a batch at a time, whether or not it has ended.
Status read_reports(const keeper::Spool& spool, keeper::AttemptKey key,
                    const std::function<Status(const std::vector<output::Report>&)>& take);

}  // namespace gpuherd::cli
