#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"
#include "base/json_fwd.hpp"
#include "base/time.hpp"
#include "cli/table.hpp"

// The API's values and jobs, in words for people. What is missing gives an empty string.
// Results may hold any bytes, unless they are said to be printable.

namespace gpuherd::cli {

/// The string `key` of `object`, which may be a path that is not UTF-8.
std::string text_at(const Json& object, const char* key);

/// Whether a job or sweep is in one of its final states.
bool has_ended(const Json& object);
/// Its state, but `suspended` for a running job that is.
std::string state_text(const Json& object);
Colour colour_of_state(std::string_view state);

std::string capitalised(std::string text);
/// Joins those of `pieces` that are not empty.
std::string joined_if_any(std::vector<std::string> pieces, std::string_view separator);

/// `19.2G`, `900M`.
std::string short_size(Bytes size);
/// `19.2/24G`, with `?` for what is unknown.
std::string share_text(std::optional<Bytes> used, std::optional<Bytes> total);
/// `0:07`, `12:04`, `3:12:04`, `2-03:12:04`.
std::string clock_text(Duration elapsed);
/// To six digits, unless it is whole.
std::string number_text(double number);
/// A job's queue, unless that is the default one.
std::string queue_text(const Json& job);

/// `lr=0.001 act=relu`, for parameters, metrics or options. Unless `exact`, numbers are rounded.
std::string pairs_text(const Json& values, bool exact = false);

/// How long a job's latest attempt, or any one attempt, has run.
std::optional<Duration> running_time(const Json& run, Time now);

/// `too-big: Out of GPU memory…`: the verdict and the message, or whichever there is.
std::string outcome_text(const Json& object);

/// `job 7 failed (timeout): …`, `sweep s1 was cancelled`.
std::string ending_text(const Json& object);

/// `job 3, job 4 and 12 more`.
std::string ids_text(const Json& ids);

/// `45s`, `12m`, `3h20m`, `2d4h`: the time that a job or sweep has left.
std::string time_left_text(const Json& object);
/// `12m left`.
std::string left_phrase(const Json& object);
/// `loss=0.4123`. A value that JSON could not hold is `nan`.
std::string metric_text(std::string_view name, std::optional<double> value);
std::string main_metric_text(const Json& job);
/// `3/10`, or `step 3`.
std::string count_text(const Json& job);
/// `3/10 loss=0.4, 97% GPU`, or `loss=0.4, 12m left, 3/10, 97% GPU`.
std::string progress_text(const Json& job);

}  // namespace gpuherd::cli
