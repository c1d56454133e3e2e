#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <string_view>

#include "base/result.hpp"

namespace gpuherd {

using namespace std::chrono_literals;

using Duration = std::chrono::microseconds;

/// Calendar time, for what people read. It can jump.
using Time = std::chrono::time_point<std::chrono::system_clock, Duration>;

/// Steady time, for deadlines. It means nothing after a reboot.
using Instant = std::chrono::time_point<std::chrono::steady_clock, Duration>;

/// Ten years. Durations from outside are kept below it, so that deadlines cannot overflow.
constexpr Duration max_duration = std::chrono::hours(24 * 3650);

/// Reads `100ms`, `1.5h`, `1h30m`, `2d`, `01:30:00` or `2-12:00:00`. A bare number is refused,
/// since some tools read it as seconds and others as minutes.
Result<Duration> parse_duration(std::string_view text);

/// For people, and exact: `1h30m`, `10s`, `100ms`. `parse_duration` reads it back.
std::string duration_text(Duration duration);

/// RFC 3339 in UTC with microseconds.
std::string time_text(Time time);
std::optional<Time> parse_time(std::string_view text);

}  // namespace gpuherd
