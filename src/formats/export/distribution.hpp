#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>

#include "base/json_fwd.hpp"
#include "search/space/flat_space.hpp"

namespace gpuherd::formats {

/// One parameter's distribution in Optuna's terms: what the space says, widened to hold the values that
/// trials had. Optuna drops a parameter whose kind or choices differ between trials, so there is one for all.
class OptunaDistribution {
 public:
  explicit OptunaDistribution(search::FlatParameter parameter);

  /// Every value must be seen before `settle` is called.
  void see(const Json& value);
  void settle();

  [[nodiscard]] const std::string& name() const { return parameter_.name; }
  /// The JSON text that a journal holds.
  [[nodiscard]] const std::string& text() const { return text_; }
  /// A number itself, or a choice's index. Nothing for a value that the distribution cannot hold.
  [[nodiscard]] std::optional<double> internal(const Json& value) const;

 private:
  enum class Kind { none, range, choices };

  [[nodiscard]] Kind fitting_kind() const;
  [[nodiscard]] Json range_json() const;
  [[nodiscard]] Json choices_json() const;

  search::FlatParameter parameter_;
  std::unordered_map<std::string, std::size_t> choices_;  ///< From JSON text to index; the listed ones first.
  std::optional<search::Interval> numbers_;
  bool only_numbers_ = true;
  bool only_integers_ = true;
  bool on_steps_ = true;
  Kind kind_ = Kind::none;
  std::string text_;
};

}  // namespace gpuherd::formats
