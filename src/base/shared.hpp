#pragma once

#include <memory>
#include <utility>

namespace gpuherd {

/// A large value whose copies cost a pointer each. It can be replaced but never changed, so they may be on
/// any thread.
template <typename T>
class Shared {
 public:
  Shared() = default;
  Shared(T value) : value_(std::make_shared<const T>(std::move(value))) {}

  const T& operator*() const {
    static const T blank{};
    return value_ ? *value_ : blank;
  }
  const T* operator->() const { return &**this; }
  operator const T&() const { return **this; }

  bool operator==(const Shared& other) const { return value_ == other.value_ || **this == *other; }

 private:
  std::shared_ptr<const T> value_;
};

}  // namespace gpuherd
