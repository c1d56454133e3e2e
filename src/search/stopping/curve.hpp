#pragma once

namespace gpuherd::search {

/// One report of the metric that early stopping follows.
struct CurvePoint {
  double step = 0;   ///< From the report's line, else its count from 1. It may repeat, or fall.
  double value = 0;  ///< As reported. It may be NaN or infinite.

  bool operator==(const CurvePoint&) const = default;
};

}  // namespace gpuherd::search
