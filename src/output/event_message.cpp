#include "output/event_message.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <limits>

#include "base/format.hpp"
#include "base/text.hpp"

// The numbers of fields and types are those of TensorFlow's event.proto, summary.proto, tensor.proto and
// types.proto.

namespace gpuherd::output {
namespace {

std::uint64_t take_varint(std::string_view& bytes) {
  std::uint64_t value = 0;
  for (int shift = 0; shift < 64 && !bytes.empty(); shift += 7) {
    const auto byte = static_cast<unsigned char>(bytes.front());
    bytes.remove_prefix(1);
    value |= std::uint64_t{byte & 0x7FU} << shift;
    if (byte < 0x80) break;
  }
  return value;
}

std::uint64_t varint(std::string_view bytes) { return take_varint(bytes); }

/// Visits each field's number and the bytes of its value. A packed list of one thus looks like its element.
template <typename Visit>
void for_each_field(std::string_view message, Visit visit) {
  while (!message.empty()) {
    const std::uint64_t key = take_varint(message);
    std::uint64_t size = 0;
    switch (key & 7) {
      case 0: {
        std::string_view rest = message;
        take_varint(rest);
        size = message.size() - rest.size();
        break;
      }
      case 1: size = 8; break;
      case 2: size = take_varint(message); break;
      case 5: size = 4; break;
      default: return;
    }
    if (size > message.size()) return;
    visit(key >> 3, message.substr(0, size));
    message.remove_prefix(size);
  }
}

/// Empty if there is none.
std::string_view field(std::string_view message, std::uint64_t wanted) {
  std::string_view found;
  for_each_field(message, [&](std::uint64_t number, std::string_view value) {
    if (number == wanted) found = value;
  });
  return found;
}

/// By way of its shortest digits, so that the 0.9 that a script logged is not read as 0.899999976.
double from_float(std::uint64_t bits) {
  const auto single = std::bit_cast<float>(static_cast<std::uint32_t>(bits));
  return parse_real(strfmt("{}", single)).value_or(single);
}

double from_half(std::uint64_t bits) {
  using Limits = std::numeric_limits<double>;
  const int exponent = static_cast<int>(bits >> 10 & 31);
  const auto fraction = static_cast<double>(bits & 1023);
  double size = exponent == 0 ? std::ldexp(fraction, -24) : std::ldexp(fraction + 1024, exponent - 25);
  if (exponent == 31) size = fraction == 0 ? Limits::infinity() : Limits::quiet_NaN();
  return (bits & 0x8000) != 0 ? -size : size;
}

template <typename Integer>
double from_integer(std::uint64_t bits) {
  return static_cast<double>(static_cast<Integer>(bits));
}

struct TensorType {
  std::uint64_t code;
  std::size_t bytes;
  std::uint64_t list;  ///< The field that holds its elements, unless they are raw in `tensor_content`.
  double (*value)(std::uint64_t bits);
};

constexpr std::uint64_t float_list = 5;
constexpr std::uint64_t double_list = 6;

constexpr auto tensor_types = std::to_array<TensorType>({
    {1, 4, float_list, from_float},
    {2, 8, double_list, [](std::uint64_t bits) { return std::bit_cast<double>(bits); }},
    {3, 4, 7, from_integer<std::int32_t>},
    {4, 1, 7, from_integer<std::uint8_t>},
    {5, 2, 7, from_integer<std::int16_t>},
    {6, 1, 7, from_integer<std::int8_t>},
    {9, 8, 10, from_integer<std::int64_t>},
    {14, 2, 13, [](std::uint64_t bits) { return from_float(bits << 16); }},  // bfloat16
    {17, 2, 7, from_integer<std::uint16_t>},
    {19, 2, 13, from_half},
    {22, 4, 16, from_integer<std::uint32_t>},
    {23, 8, 17, from_integer<std::uint64_t>},
});

std::optional<double> only_element(std::string_view tensor) {
  constexpr std::uint64_t dtype = 1, shape = 2, content = 4, dimension = 2, size = 1;
  const auto* type = std::ranges::find(tensor_types, varint(field(tensor, dtype)), &TensorType::code);
  bool single = true;
  for_each_field(field(tensor, shape), [&](std::uint64_t number, std::string_view value) {
    single &= number != dimension || varint(field(value, size)) == 1;
  });
  if (type == tensor_types.end() || !single) return std::nullopt;
  if (const std::string_view raw = field(tensor, content); !raw.empty())
    return raw.size() == type->bytes ? std::optional(type->value(little_endian(raw))) : std::nullopt;
  // A tensor with no elements listed is all zeros.
  const std::string_view list = field(tensor, type->list);
  const bool fixed = type->list == float_list || type->list == double_list;
  return type->value(fixed ? little_endian(list.substr(0, type->bytes)) : varint(list));
}

EventMessage::Item parse_item(std::string_view item) {
  constexpr std::uint64_t tag = 1, simple_value = 2, tensor = 8, metadata = 9, plugin_data = 1, name = 1;
  const std::string_view simple = field(item, simple_value);
  return {
      .tag = field(item, tag),
      .number = simple.size() == 4 ? from_float(little_endian(simple)) : only_element(field(item, tensor)),
      .plugin = field(field(field(item, metadata), plugin_data), name)};
}

}  // namespace

EventMessage parse_event(std::string_view bytes) {
  constexpr std::uint64_t step = 2, summary = 5, value = 1;
  EventMessage event{.step = static_cast<std::int64_t>(varint(field(bytes, step)))};
  for_each_field(field(bytes, summary), [&](std::uint64_t number, std::string_view item) {
    if (number == value) event.items.push_back(parse_item(item));
  });
  return event;
}

std::uint64_t little_endian(std::string_view bytes) {
  std::uint64_t value = 0;
  for (std::size_t at = bytes.size(); at-- > 0;) value = value << 8 | static_cast<unsigned char>(bytes[at]);
  return value;
}

}  // namespace gpuherd::output
