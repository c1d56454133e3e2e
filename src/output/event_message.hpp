#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace gpuherd::output {

/// What matters here of TensorBoard's `Event` message. It refers to the bytes that it was read from.
struct EventMessage {
  struct Item {
    std::string_view tag;
    /// Its `simple_value`, or the element of a numeric tensor that has just one.
    std::optional<double> number;
    /// The kind of summary, such as `scalars`. Writers may give it only with a tag's first item.
    std::string_view plugin;
  };

  std::int64_t step = 0;
  std::vector<Item> items;
};

/// Any bytes may be given. A message is read as far as it makes sense.
EventMessage parse_event(std::string_view bytes);

/// The number that up to eight bytes hold, lowest first.
std::uint64_t little_endian(std::string_view bytes);

}  // namespace gpuherd::output
