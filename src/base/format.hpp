#pragma once

#include <string>
#include <string_view>
#include <type_traits>

#include <fmt/core.h>

namespace gpuherd {
namespace format_detail {

template <typename T>
concept Quantity = !std::is_arithmetic_v<T> && requires(const T& value) { to_string(value); };

template <typename T>
decltype(auto) shown(const T& value) {
  if constexpr (Quantity<T>) {
    return to_string(value);
  } else {
    return (value);
  }
}

template <typename T>
using Shown = std::remove_cvref_t<decltype(shown(std::declval<const T&>()))>;

std::string render(fmt::string_view pattern, fmt::format_args arguments);

template <typename... Args>
std::string render_all(fmt::string_view pattern, const Args&... args) {
  return render(pattern, fmt::make_format_args(args...));
}

}  // namespace format_detail

/// `fmt::format`, which also takes any type that has a `to_string`. Debian has no static fmt, and
/// its header-only form costs seconds in each file that calls it, so all formatting goes through
/// the one instance behind this function.
template <typename... Args>
std::string strfmt(fmt::format_string<const format_detail::Shown<Args>&...> pattern, const Args&... args) {
  return format_detail::render_all(pattern, format_detail::shown(args)...);
}

}  // namespace gpuherd
