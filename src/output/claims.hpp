#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "output/report.hpp"

namespace gpuherd::output {

/// Keeps a metric that a job both prints and writes to its files from being counted twice. The objective
/// belongs to the files, and any other name to the side that gave it first.
class Claims {
 public:
  enum class Side { printed, files };

  /// Names past this many are taken from both sides, unless they are declared.
  static constexpr std::size_t max_names = 256;

  /// `objective` must outlive it.
  explicit Claims(const Objective& objective);

  /// Removes the values that belong to the other side, and says whether a report is left.
  /// A final result is always left whole.
  bool sift(Report& report, Side side);

  /// Whether the objective was printed, to no effect.
  [[nodiscard]] bool printed_objective() const { return printed_objective_; }

 private:
  struct Claim {
    std::string name;
    Side side;
  };

  const Objective* objective_;
  std::vector<Claim> claims_;
  bool printed_objective_ = false;
};

}  // namespace gpuherd::output
