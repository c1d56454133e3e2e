#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>

#include "base/bytes.hpp"

// The bounds within which a driver, or the process that reads it, is believed.

namespace gpuherd::gpu {

/// A driver that counts more cards has failed.
constexpr std::size_t max_devices = 64;
/// MIG instances of one card past this are not read. Today's cards have at most seven.
constexpr unsigned max_instances = 32;
/// A list of processes that is longer is unknown.
constexpr std::size_t max_processes = 4096;
/// Names and messages are cut to this.
constexpr std::size_t max_text_bytes = 1000;

/// Nothing for an absurd value, such as the all-ones that stands for "not available".
constexpr std::optional<Bytes> plausible_bytes(std::uint64_t count) {
  if (count > static_cast<std::uint64_t>(max_bytes.count)) return std::nullopt;
  return Bytes{static_cast<std::int64_t>(count)};
}

constexpr std::optional<int> plausible_percent(std::uint64_t percent) {
  if (percent > 100) return std::nullopt;
  return static_cast<int>(percent);
}

/// Zero and negative pids name whole groups of processes to `kill`, so they must never get through.
constexpr std::optional<int> plausible_pid(std::uint64_t pid) {
  if (pid == 0 || pid > INT32_MAX) return std::nullopt;
  return static_cast<int>(pid);
}

}  // namespace gpuherd::gpu
