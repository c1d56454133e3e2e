#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "output/report.hpp"

namespace gpuherd::output {

/// A frame of tqdm's: `DESCRIPTION: 28%|██   | 12/43 [00:01<00:03, 9.5it/s, POSTFIX]`.
struct Bar {
  /// All of it, up to the closing bracket. What follows was printed by something else.
  std::string_view text;
  std::string_view description;
  /// What the brackets hold.
  std::string_view details;
  Count count;
};

/// The bar that a line with no terminal codes starts with.
std::optional<Bar> find_bar(std::string_view line);

/// The 3 of a bar whose description says `Epoch 3`. Quick, and takes a frame with its terminal codes.
std::optional<std::int64_t> bar_epoch(std::string_view frame);

/// The first `12/43` in any other redraw, else its `28%` as a count out of 100.
Count find_count(std::string_view line);

}  // namespace gpuherd::output
