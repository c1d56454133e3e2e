#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace gpuherd::output {

/// A longer name is not read as a metric, unless it is the objective's.
constexpr std::size_t max_name_bytes = 128;
/// Values past this many are left out of a report. The objective is always kept.
constexpr std::size_t max_report_values = 64;

struct Value {
  /// Valid UTF-8 with no control characters, or the objective's name as it was declared.
  std::string name;
  /// May be NaN or infinite.
  double number = 0;

  bool operator==(const Value&) const = default;
};

/// What a job said of itself at one moment: one line of output, or one call to a library.
struct Report {
  /// In the order written, each name once. Empty only for a final result with no usable number.
  std::vector<Value> values{};
  /// Finite, and from its own line. Without one, the reader counts reports.
  std::optional<double> step{};
  /// A final result, reported through a library.
  bool final = false;

  bool operator==(const Report&) const = default;
};

/// A place in a loop: `12/43`.
struct Count {
  std::optional<std::int64_t> done{};
  std::optional<std::int64_t> total{};

  bool operator==(const Count&) const = default;
};

/// How far a job has come, from the latest redraw of a bar or a line that only gives a step.
struct Progress {
  std::optional<std::int64_t> done{};
  std::optional<std::int64_t> total{};
  /// What the redraw showed beside the bar.
  std::vector<Value> values{};
  /// What it has finished of its outermost loop, where `done` and `total` do not say that: `Epoch 3/10`
  /// above or before a bar gives 2 of 10.
  std::optional<Count> overall{};

  bool operator==(const Progress&) const = default;
};

/// The metric that a sweep declares. It is reported under this spelling, however the job spells it.
struct Objective {
  /// Empty: none is declared.
  std::string name{};
  bool maximize = false;
  /// The last report counts, not the best.
  bool use_last = false;
  /// If set, the only way that the objective is read: RE2 syntax, whose first group is the value.
  std::string regex{};
  /// The name that gives a report's step, in place of `epoch` and `step`.
  std::string step{};
  /// Further metrics that the sweep depends on. They are found in the same shapes, and keep these spellings.
  std::vector<std::string> others{};
  /// A pattern for files that hold reports too, with its macros expanded.
  std::string file{};

  bool operator==(const Objective&) const = default;
};

/// Whether two spellings name one metric: `/`, `_` and a space are alike, as in `eval/loss` and `eval_loss`.
bool same_name(std::string_view a, std::string_view b);

/// The number called `name` among `values`, in any spelling.
std::optional<double> find_value(const std::vector<Value>& values, std::string_view name);

}  // namespace gpuherd::output
