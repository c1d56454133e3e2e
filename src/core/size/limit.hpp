#pragma once

#include <memory>
#include <optional>
#include <string_view>

#include "base/bytes.hpp"

namespace gpuherd::core {

/// Tells from one sweep's trials which parameters are sure not to fit in GPU memory. An answer depends
/// only on what it knows of each trial, not on the order that it learned it in.
class SizeLimit {
 public:
  SizeLimit();
  ~SizeLimit();

  /// A trial ran through. Its peak is unknown if it was never measured. The last call for a number stands.
  void fitted(int number, std::string_view params, std::optional<Bytes> peak);
  /// A trial ran out of memory with all the room that the sweep can give.
  void too_big(int number, std::string_view params);
  /// A trial ended in some other way, which says nothing of its size.
  void forget(int number);

  /// The most that a trial can be given on one card.
  void set_room(std::optional<Bytes> room);

  [[nodiscard]] bool rules_out(std::string_view params);

 private:
  struct Knowledge;
  std::unique_ptr<Knowledge> knowledge_;
};

}  // namespace gpuherd::core
