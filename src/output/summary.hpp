#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "output/report.hpp"

namespace gpuherd::output {

/// Names first seen after this many are left out of a summary. Declared ones are always kept.
constexpr std::size_t max_summary_values = 128;

/// What one attempt's reports add up to.
class Summary {
 public:
  explicit Summary(const Objective& objective);

  /// A final result after the first is counted, and changes nothing else.
  void add(const Report& report);
  /// A bar's values become the last ones, but never the objective's result.
  void add(const Progress& progress);

  /// The last value of each name, in order of first appearance. After a final result, the objective's
  /// stays as that gave it.
  const std::vector<Value>& last() const { return last_; }
  /// Finite or nothing: the first final result if there is one, else the best finite report, or with
  /// `use_last` the last report.
  std::optional<double> objective() const;
  const std::string& name() const { return objective_.name; }
  bool has_final() const { return has_final_; }
  /// How many final results came after the first.
  int extra_finals() const { return extra_finals_; }

 private:
  void remember(const std::vector<Value>& values);

  Objective objective_;
  std::vector<Value> last_;
  std::optional<double> result_;
  bool has_final_ = false;
  int extra_finals_ = 0;
};

}  // namespace gpuherd::output
