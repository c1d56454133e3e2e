#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "output/number.hpp"
#include "output/report.hpp"

namespace gpuherd::output {

/// A CSV row, JSON object or TensorBoard event that is longer is skipped, and never held in memory.
constexpr std::size_t max_row_bytes = std::size_t{256} << 10;

/// Makes reports of the named numbers that the reader of a format finds in one file.
class Rows {
 public:
  /// `label` is the file's `Origin::label`. A declared name is also found as `label/name`.
  Rows(const Objective& objective, std::string label) : objective_(&objective), label_(std::move(label)) {}

  /// From now on its names are known only with the label, since another file has a better claim to them.
  void yield_names() { yields_ = true; }

  void add(std::string_view name, Number number);
  /// For the last key of a path, which counts only if it is declared and the row has nothing better.
  void add_inner(std::string_view key, Number number);
  /// A `step` replaces any that the row named.
  void end_row(std::optional<double> step = {});

  /// Says what is wrong with the file, in words that follow its name. The first complaint stands.
  void complain(std::string problem);

  [[nodiscard]] bool is_declared(std::string_view name) const { return declared(name) != nullptr; }
  [[nodiscard]] const std::string& step_name() const { return objective_->step; }
  [[nodiscard]] const std::string& problem() const { return problem_; }
  std::vector<Report> take_reports() { return std::exchange(reports_, {}); }

 private:
  [[nodiscard]] const std::string* declared(std::string_view name) const;
  [[nodiscard]] std::string labelled(std::string_view name) const;

  const Objective* objective_;
  std::string label_;
  bool yields_ = false;

  Report row_;
  std::size_t step_rank_ = 0;  ///< Of the name that gave the row its step.
  std::vector<Report> reports_;
  std::string problem_;
};

}  // namespace gpuherd::output
