#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/bytes.hpp"
#include "base/json_fwd.hpp"
#include "base/time.hpp"
#include "cli/table.hpp"

// The API's jobs and sweeps, in words and cells for people. What is missing gives an empty string.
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

/// `19.2G`, `900M`.
std::string short_size(Bytes size);
/// `19.2/24G`, with `?` for what is unknown.
std::string share_text(std::optional<Bytes> used, std::optional<Bytes> total);
/// `0:07`, `12:04`, `3:12:04`, `2-03:12:04`.
std::string clock_text(Duration elapsed);
/// To six digits, unless it is whole.
std::string number_text(double number);
/// `0,2`.
std::string indices_text(const Json& indices);
/// A card's label: `0`, or `0:1` for a MIG instance.
std::string label_of(const Json& card);
/// The labels of a job's or an attempt's cards: `0,2`.
std::string cards_text(const Json& holder);
/// A job's queue, unless that is the default one.
std::string queue_text(const Json& job);
/// A card's state, but `draining` or `drained` for one that is.
std::string card_state_text(const Json& card);
/// The queues that were given a card: `big,small`.
std::string queues_text(const Json& card);

/// `lr=0.001 act=relu`, for parameters, metrics or options. Unless `exact`, numbers are rounded.
std::string pairs_text(const Json& values, bool exact = false);

/// Text that a POSIX shell reads back as the arguments `command`. It is printable but for newlines.
std::string pasteable_command(const Json& command);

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
/// `loss=0.4123`. A value that JSON could not hold is `nan`.
std::string metric_text(std::string_view name, std::optional<double> value);
std::string main_metric_text(const Json& job);
/// `3/10`, or `step 3`.
std::string count_text(const Json& job);
/// `3/10 loss=0.4, 97% GPU`, or `loss=0.4, 12m left, 3/10, 97% GPU`.
std::string progress_text(const Json& job);

/// `12 succeeded, 1 failed, 1 running`.
std::string counts_text(const Json& sweep);
int ended_trials(const Json& sweep);

/// What sharing cards has gained a sweep, or why it stopped.
std::string sharing_text(const Json& sweep);

/// `maximize acc and minimize latency`.
std::string goals_text(const Json& sweep);

/// `acc 0.97, latency 31`: the objectives that a trial or point has a value for.
std::string objectives_text(const Json& trial);
/// `0.97 ± 0.01`, or the value alone: one objective of a point.
std::string mean_text(const Json& point, const std::string& objective);
/// `latency <= 20 (it is 31)`, for each constraint that an ended trial broke or did not report.
std::string breaches_text(const Json& trial);

/// `job 9, with val_acc 0.97`; with repeats, `job 9, with mean val_acc 0.97 ± 0.01 over 3 seeds`.
std::string best_text(const Json& sweep);

/// The best result so far; with repeats, the best mean.
std::optional<double> best_objective(const Json& sweep);

/// Its MEMORY in `gpuherd ls`.
std::string memory_cell(const Json& job);

/// The table of `gpuherd ls`.
Table job_table(const Json& jobs, Time now);
Table sweep_table(const Json& sweeps);

}  // namespace gpuherd::cli
