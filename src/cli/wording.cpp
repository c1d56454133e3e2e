#include "cli/wording.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <vector>

#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/operands.hpp"
#include "cli/remarks.hpp"

namespace gpuherd::cli {

std::string text_at(const Json& object, const char* key) {
  const auto member = object.find(key);
  return member == object.end() || member->is_null() ? "" : os_string_from(*member);
}

bool has_ended(const Json& object) {
  const std::string state = text_at(object, "state");
  return state != "waiting" && state != "running" && state != "paused";
}

std::string state_text(const Json& object) {
  return is_suspended(object) ? "suspended" : text_at(object, "state");
}

Colour colour_of_state(std::string_view state) {
  if (state == "succeeded" || state == "finished" || state == "ok") return Colour::green;
  if (state == "waiting" || state == "paused" || state == "suspended" || state == "warning" ||
      state.starts_with("drain"))
    return Colour::yellow;
  if (state == "running") return Colour::cyan;
  return state == "failed" ? Colour::red : Colour::dim;
}

std::string joined_if_any(std::vector<std::string> pieces, std::string_view separator) {
  std::erase(pieces, "");
  return join(pieces, separator);
}

std::string left_phrase(const Json& object) {
  const std::string left = time_left_text(object);
  return left.empty() ? "" : left + " left";
}

std::string capitalised(std::string text) {
  if (!text.empty()) text[0] = static_cast<char>(std::toupper(static_cast<unsigned char>(text[0])));
  return text;
}

std::string short_size(Bytes size) {
  std::string text = to_string(size);
  const std::size_t space = text.find(' ');
  return text.erase(space + 2).erase(space, 1);
}

std::string share_text(std::optional<Bytes> used, std::optional<Bytes> total) {
  std::string part = !used ? "?" : *used == Bytes{} ? "0" : short_size(*used);
  const std::string whole = total ? short_size(*total) : "?";
  if (used && part.back() == whole.back()) part.pop_back();
  return strfmt("{}/{}", part, whole);
}

std::string clock_text(Duration elapsed) {
  const std::int64_t seconds = std::max(elapsed, Duration{}) / 1s;
  const std::int64_t minutes = seconds / 60;
  const std::int64_t hours = minutes / 60;
  if (hours == 0) return strfmt("{}:{:02}", minutes, seconds % 60);
  if (hours < 24) return strfmt("{}:{:02}:{:02}", hours, minutes % 60, seconds % 60);
  return strfmt("{}-{:02}:{:02}:{:02}", hours / 24, hours % 24, minutes % 60, seconds % 60);
}

std::string number_text(double number) {
  const bool whole = std::abs(number) < 1e15 && number == std::round(number);
  return whole ? strfmt("{:.0f}", number) : strfmt("{:.6g}", number);
}

// A daemon of an older version gives only indices.
std::string queue_text(const Json& job) {
  std::string queue = text_at(job, "queue");
  return queue == "default" ? "" : queue;
}

std::string pairs_text(const Json& values, bool exact) {
  std::vector<std::string> pairs;
  for (const auto& [name, value] : values.items()) {
    const std::string text = value.is_string()                   ? value.get<std::string>()
                             : value.is_number_float() && !exact ? number_text(value.get<double>())
                                                                 : json_text(value);
    pairs.push_back(strfmt("{}={}", name, text));
  }
  return join(pairs, " ");
}

std::optional<Duration> running_time(const Json& run, Time now) {
  const std::optional<Time> start = parse_time(text_at(run, "started_at"));
  if (!start) return std::nullopt;
  // A job that is cancelled while it waits to run again ends later than its last attempt.
  const Json& last =
      run.contains("attempts") && !run.at("attempts").empty() ? run.at("attempts").back() : run;
  return parse_time(text_at(last, "ended_at")).value_or(now) - *start;
}

std::string outcome_text(const Json& object) {
  return joined_if_any({text_at(object, "verdict"), text_at(object, "message")}, ": ");
}

std::string ending_text(const Json& object) {
  const std::string state = text_at(object, "state");
  std::string text = strfmt("{} {}{}", id_phrase(object.at("id")),
                            state == "cancelled" || state == "pruned" ? "was " : "", state);
  if (const std::string verdict = text_at(object, "verdict"); !verdict.empty())
    text += strfmt(" ({})", verdict);
  // A message that opens with the state goes on from there: "was cancelled on request."
  const std::string message = text_at(object, "message");
  if (lowercase(message).starts_with(state)) return text + message.substr(state.size());
  return joined_if_any({text, message}, ": ");
}

std::string ids_text(const Json& ids) {
  constexpr std::size_t max_named = 8;
  std::vector<std::string> names;
  for (const Json& id : ids) {
    if (names.size() < max_named) names.push_back(id_phrase(id));
  }
  if (ids.size() > max_named) names.push_back(strfmt("{} more", ids.size() - max_named));
  return listed(names);
}

std::string time_left_text(const Json& object) {
  const std::optional<std::int64_t> seconds = optional_member<std::int64_t>(object, "time_left_seconds");
  if (!seconds) return "";
  const std::int64_t minutes = (*seconds + 30) / 60;
  const std::int64_t hours = minutes / 60;
  if (*seconds < 100) return strfmt("{}s", *seconds);
  if (hours == 0) return strfmt("{}m", minutes);
  return hours < 24 ? strfmt("{}h{:02}m", hours, minutes % 60) : strfmt("{}d{}h", hours / 24, hours % 24);
}

std::string metric_text(std::string_view name, std::optional<double> value) {
  if (!value) return strfmt("{}=nan", name);
  return strfmt("{}={}", name, std::abs(*value) < 1000 ? strfmt("{:.4g}", *value) : number_text(*value));
}

std::string main_metric_text(const Json& job) {
  const Json metric = job.value("main_metric", Json());
  return metric.is_null() ? ""
                          : metric_text(text_at(metric, "name"), optional_member<double>(metric, "value"));
}

std::string count_text(const Json& job) {
  const auto done = optional_member<std::int64_t>(job.at("progress"), "done");
  const auto total = optional_member<std::int64_t>(job.at("progress"), "total");
  if (!done) return "";
  return total ? strfmt("{}/{}", *done, *total) : strfmt("step {}", *done);
}

std::string progress_text(const Json& job) {
  const std::optional<int> percent = optional_member<int>(job, "utilization");
  const std::string load = percent ? strfmt("{}% GPU", *percent) : "";
  const std::string left = left_phrase(job);
  // A narrow screen cuts the end off, and the time left says more than the count that it came from.
  if (!left.empty()) return joined_if_any({main_metric_text(job), left, count_text(job), load}, ", ");
  return joined_if_any({joined_if_any({count_text(job), main_metric_text(job)}, " "), load}, ", ");
}

}  // namespace gpuherd::cli
