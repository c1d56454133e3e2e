#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

namespace gpuherd::fuzz {

/// One parser, or one way to call it. A property that does not hold trips GPUHERD_CHECK.
struct Case {
  std::string_view name;
  void (*check)(std::string_view bytes);
};

struct Target {
  std::vector<Case> cases;
  /// One input in a few hundred is also tried at this size, with a piece of it repeated. So small inputs
  /// reach the limits on size, and show work that grows too fast.
  std::size_t stretched_bytes = 0;

  /// The first line of `input` names the case, which gets the rest. False if it names none.
  [[nodiscard]] bool run(std::string_view input) const;
};

Target ledger_entries();
Target metric_files();
Target metric_lines();
Target nni_records();
Target other_texts();
Target sizes_and_times();
Target sweep_files();

}  // namespace gpuherd::fuzz
