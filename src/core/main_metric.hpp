#pragma once

#include <optional>
#include <string>

#include "core/job.hpp"

namespace gpuherd::core {

struct MainMetric {
  std::string name;
  double value = 0;  ///< May be NaN or infinite.

  bool operator==(const MainMetric&) const = default;
};

/// The one number to show for a job. For a trial that has reported its sweep's metric it is that: the last
/// value, and the result once it has one and has ended. Otherwise it is the most telling by name.
std::optional<MainMetric> main_metric(const Job& job);

}  // namespace gpuherd::core
