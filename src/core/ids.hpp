#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace gpuherd::core {

/// Ids count from 1 and are never reused.
enum class JobId : std::int64_t {};
enum class SweepId : std::int64_t {};

constexpr std::int64_t number(JobId id) { return static_cast<std::int64_t>(id); }
constexpr std::int64_t number(SweepId id) { return static_cast<std::int64_t>(id); }

/// `7` and `s1`.
std::string to_string(JobId id);
std::string to_string(SweepId id);
std::optional<JobId> parse_job_id(std::string_view text);
std::optional<SweepId> parse_sweep_id(std::string_view text);

}  // namespace gpuherd::core
