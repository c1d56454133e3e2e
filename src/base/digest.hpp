#pragma once

#include <cstdint>
#include <string_view>

namespace gpuherd {

/// FNV-1a. Digests are stored, so they must not change with the standard library, as std::hash may.
constexpr std::int64_t digest_of(std::string_view text) {
  std::uint64_t hash = 0xcbf29ce484222325;
  for (const char byte : text) hash = (hash ^ static_cast<unsigned char>(byte)) * 0x100000001b3;
  return static_cast<std::int64_t>(hash);
}

}  // namespace gpuherd
