#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpuherd::output {

/// A number as a script printed it.
struct Number {
  double amount = 0;
  /// The 10 of `3/10`. Never zero.
  std::optional<double> out_of{};

  double value() const { return amount / out_of.value_or(1); }
};

/// Removes the number that `text` starts with: `0.5`, `-7e-05`, `nan`, `.inf` or `3/10`. What only begins
/// like one is left alone: `21ms`, `2.1.0`, `0:41`, `1,024`, `0.45.ckpt`.
std::optional<Number> take_bare_number(std::string_view& text);

/// The same, also in the wrappers that Python prints around one number: `'0.5'`, `[0.5]`,
/// `tensor(0.5, device='cuda:0')`, `np.float32(0.5)`, `{"__ndarray__": [0.5], …}`.
std::optional<Number> take_number(std::string_view& text);

/// The whole part of `number`, if it can count something.
std::optional<std::int64_t> as_count(std::optional<double> number);

}  // namespace gpuherd::output
