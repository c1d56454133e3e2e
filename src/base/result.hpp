#pragma once

#include <cerrno>
#include <string>
#include <string_view>
#include <utility>
#include <variant>

#include "base/check.hpp"
#include "base/format.hpp"

namespace gpuherd {

/// An expected failure: what was tried, on what, why it failed and, where known, what to do.
struct Error {
  enum class Kind {
    failed,     ///< The request was sound but could not be carried out.
    bad_input,  ///< The request is wrong, or can never be met.
    not_found,  ///< The request names something that does not exist.
  };

  Kind kind = Kind::failed;
  std::string message;
  int system_code = 0;  ///< The `errno` behind it, if any.

  bool operator==(const Error&) const = default;
};

template <typename... Args>
using Pattern = fmt::format_string<const format_detail::Shown<Args>&...>;

template <typename... Args>
Error failure(Pattern<Args...> pattern, const Args&... args) {
  return {Error::Kind::failed, strfmt<Args...>(pattern, args...)};
}

template <typename... Args>
Error bad_input(Pattern<Args...> pattern, const Args&... args) {
  return {Error::Kind::bad_input, strfmt<Args...>(pattern, args...)};
}

template <typename... Args>
Error not_found(Pattern<Args...> pattern, const Args&... args) {
  return {Error::Kind::not_found, strfmt<Args...>(pattern, args...)};
}

/// "`tried`: the system's words for `code`".
Error system_failure(std::string_view tried, int code);

/// The same for the current `errno`: `os_failure("cannot open {}", path)`.
template <typename... Args>
Error os_failure(Pattern<Args...> pattern, const Args&... args) {
  const int code = errno;
  return system_failure(strfmt<Args...>(pattern, args...), code);
}

/// A value, or the reason why there is none.
template <typename T>
class [[nodiscard]] Result {
 public:
  Result() = default;
  Result(T value) : outcome_(std::move(value)) {}
  Result(Error error) : outcome_(std::move(error)) {}

  [[nodiscard]] bool ok() const { return outcome_.index() == 0; }
  explicit operator bool() const { return ok(); }

  T& operator*() & { return *operator->(); }
  const T& operator*() const& { return *operator->(); }
  T operator*() && { return std::move(*operator->()); }
  T* operator->() {
    GPUHERD_CHECK(ok());
    return std::get_if<0>(&outcome_);
  }
  const T* operator->() const {
    GPUHERD_CHECK(ok());
    return std::get_if<0>(&outcome_);
  }

  [[nodiscard]] const Error& error() const {
    GPUHERD_CHECK(!ok());
    return *std::get_if<1>(&outcome_);
  }

 private:
  std::variant<T, Error> outcome_;
};

/// The result of something done for its effect. `return {};` is success.
using Status = Result<std::monostate>;

}  // namespace gpuherd

/// Yields the value of a Result, or returns its error from the enclosing function.
#define GPUHERD_TRY(...)                              \
  ({                                                  \
    auto gpuherd_tried = (__VA_ARGS__);               \
    if (!gpuherd_tried) return gpuherd_tried.error(); \
    *std::move(gpuherd_tried);                        \
  })
