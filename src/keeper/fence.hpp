#pragma once

#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/fd.hpp"

namespace gpuherd::keeper {

/// Whether `name` is the node of a card, `nvidiaN`, whose N is not among `kept_minors`.
bool is_fenced_off(std::string_view name, std::span<const unsigned> kept_minors);

/// A view of the machine that lacks some cards' device nodes, and is otherwise the same. The driver
/// lets a process use a card only through its node, and both its libraries skip a card that has none.
class Fence {
 public:
  /// Makes the namespaces, in a short-lived child. The caller itself stays outside.
  static Result<Fence> build(const std::string& node_folder, std::span<const unsigned> kept_minors);

  /// Moves the calling process inside, and to the root folder. Safe between `vfork` and `exec`.
  [[nodiscard]] bool enter() const;

 private:
  explicit Fence(std::vector<Fd> namespaces) : namespaces_(std::move(namespaces)) {}

  std::vector<Fd> namespaces_;  ///< In the order in which they are entered.
};

}  // namespace gpuherd::keeper
