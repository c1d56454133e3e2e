#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include "base/result.hpp"
#include "gpu/snapshot.hpp"

// The sampler's channel: the daemon sends one byte, and the child answers with one line of JSON.

namespace gpuherd::gpu {

constexpr std::string_view request_byte = "?";
constexpr std::size_t max_answer_bytes = 8 << 20;

/// One line, with its newline.
std::string encode(const Snapshot& snapshot);

/// The driver runs inside the child and may have damaged it, so nothing is taken on trust: the
/// result keeps every promise of snapshot.hpp, and a value that would break one becomes unknown.
Result<Snapshot> decode(std::string_view line);

}  // namespace gpuherd::gpu
