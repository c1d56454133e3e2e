#pragma once

#include <cmath>
#include <limits>
#include <type_traits>

#include <nlohmann/adl_serializer.hpp>

/// The library would cast a number such as 1e99 to an integer, which is undefined. This throws
/// Json::exception instead. It must be seen before the rest of the library, and json.hpp sees to that.
template <typename T>
  requires(std::is_integral_v<T> || std::is_enum_v<T>)
struct nlohmann::adl_serializer<T, void> {
  struct OutOfRange : detail::exception {
    OutOfRange() : detail::exception(406, "[json.exception.out_of_range.406] an integer is out of range") {}
  };

  template <typename Json>
  static void to_json(Json& json, T value) {
    ::nlohmann::to_json(json, value);
  }

  template <typename Json>
  static void from_json(const Json& json, T& value) {
    using Limits = std::numeric_limits<
        typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>, std::type_identity<T>>::type>;
    if (const double* real = json.template get_ptr<const double*>()) {
      if (!(*real >= static_cast<double>(Limits::min()) && *real < std::ldexp(1.0, Limits::digits)))
        throw OutOfRange();
    }
    ::nlohmann::from_json(json, value);
  }
};
