#include "cli/wording.hpp"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <vector>

#include "api/trial_tally.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/operands.hpp"
#include "cli/remarks.hpp"

namespace gpuherd::cli {
namespace {

using Layout = Table::Layout;

std::string joined_if_any(std::vector<std::string> pieces, std::string_view separator) {
  std::erase(pieces, "");
  return join(pieces, separator);
}

std::string or_dash(std::string text) { return text.empty() ? "-" : std::move(text); }

/// POSIX has no escapes in quotes, so bytes that a terminal must not see come from `printf`.
std::string pasteable_line(std::string_view line) {
  if (printable(line) == line) return shell_quote(line);
  std::string escaped;
  for (const unsigned char byte : line) {
    const bool plain =
        byte >= ' ' && byte <= '~' && std::string_view("'\\%-").find(byte) == std::string_view::npos;
    escaped += plain ? std::string(1, byte) : strfmt("\\{:03o}", byte);
  }
  return strfmt("\"$(printf '{}')\"", escaped);
}

std::string pasteable_word(std::string_view word) {
  std::string unbroken(word);
  std::erase(unbroken, '\n');
  if (printable(unbroken) == unbroken) return shell_quote(word);
  std::vector<std::string> lines;
  for (const std::string_view line : split(word, '\n')) lines.push_back(pasteable_line(line));
  return join(lines, "'\n'");
}

std::string left_phrase(const Json& object) {
  const std::string left = time_left_text(object);
  return left.empty() ? "" : left + " left";
}

std::string status_text(const Json& job) {
  if (is_suspended(job)) return suspension_text(job);
  if (job.at("state") == "waiting") return text_at(job.at("waiting"), "message");
  if (std::string outcome = outcome_text(job); !outcome.empty()) return outcome;
  const std::optional<double> objective = optional_member<double>(job, "objective");
  if (!objective || !has_ended(job)) return progress_text(job);
  const Json objectives = job.value("objectives", Json());
  const std::string breaches = breaches_text(job);
  return joined_if_any(
      {objectives.size() > 1 ? pairs_text(objectives)
                             : strfmt("{}={}", text_at(job.at("metric"), "name"), number_text(*objective)),
       breaches.empty() ? "" : "misses " + breaches},
      "; ");
}

/// Findings come first, since a narrow screen cuts the end off.
std::string note_cell(const Json& job) {
  return joined_if_any({findings_cell(job), preemption_text(job), status_text(job)}, "; ");
}

}  // namespace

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

std::string indices_text(const Json& indices) {
  std::vector<std::string> texts;
  for (const Json& index : indices) texts.push_back(json_text(index));
  return join(texts, ",");
}

// A daemon of an older version gives only indices.
std::string label_of(const Json& card) { return card.value("label", json_text(card.at("index"))); }

std::string cards_text(const Json& holder) {
  // A node's cards are not this machine's, so they never go by their numbers alone.
  if (const Json slurm = holder.value("slurm", Json()); slurm.is_object() && !slurm.at("node").is_null())
    return strfmt("{} #{}", text_at(slurm, "node"), text_at(slurm, "job"));
  const auto labels = optional_member<std::vector<std::string>>(holder, "gpu_labels");
  return labels ? join(*labels, ",") : indices_text(holder.at("gpus"));
}

std::string queue_text(const Json& job) {
  std::string queue = text_at(job, "queue");
  return queue == "default" ? "" : queue;
}

std::string card_state_text(const Json& card) {
  if (card.at("state") != "ok" || !card.value("drained", false)) return text_at(card, "state");
  return card.at("tenants").empty() ? "drained" : "draining";
}

std::string queues_text(const Json& card) {
  return join(card.value("queues", std::vector<std::string>()), ",");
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

std::string pasteable_command(const Json& command) {
  std::vector<std::string> words;
  for (const Json& argument : command) words.push_back(pasteable_word(os_string_from(argument)));
  return join(words, " ");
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

std::string counts_text(const Json& sweep) {
  std::vector<std::string> counts;
  for (const char* state : {"succeeded", "failed", "pruned", "cancelled", "running", "waiting"}) {
    const int count = sweep.at("counts").value(state, 0);
    if (count > 0) counts.push_back(strfmt("{} {}", count, state));
  }
  return counts.empty() ? "none yet" : join(counts, ", ");
}

int ended_trials(const Json& sweep) {
  const Json& counts = sweep.at("counts");
  return counts.value("succeeded", 0) + counts.value("failed", 0) + counts.value("pruned", 0);
}

std::string sharing_text(const Json& sweep) { return text_at(sweep.value("sharing", Json()), "message"); }

std::string goals_text(const Json& sweep) {
  std::vector<std::string> goals;
  for (const Json& objective : sweep.value("objectives", Json()))
    goals.push_back(strfmt("{} {}", text_at(objective, "goal"), text_at(objective, "name")));
  return goals.empty() ? strfmt("{} {}", text_at(sweep, "goal"), text_at(sweep, "metric")) : listed(goals);
}

std::string objectives_text(const Json& trial) {
  const Json objectives = trial.value("objectives", Json());
  std::vector<std::string> parts;
  for (const auto& [name, value] : objectives.items()) {
    if (!value.is_null()) parts.push_back(strfmt("{} {}", name, mean_text(trial, name)));
  }
  return join(parts, ", ");
}

std::string mean_text(const Json& point, const std::string& objective) {
  const std::string mean = number_text(point.at("objectives").at(objective).get<double>());
  const Json deviations = point.value("deviations", Json());
  return deviations.is_null() ? mean : strfmt("{} ± {:.3g}", mean, deviations.at(objective).get<double>());
}

std::string breaches_text(const Json& trial) {
  if (trial.at("state") != "succeeded" && trial.value("feasible", Json()) != false) return "";
  std::vector<std::string> breaches;
  for (const Json& constraint : trial.value("constraints", Json())) {
    if (constraint.at("met") == true) continue;
    const std::optional<double> value = optional_member<double>(constraint, "value");
    breaches.push_back(strfmt("{} ({})", text_at(constraint, "constraint"),
                              value                            ? "it is " + number_text(*value)
                              : constraint.at("met").is_null() ? "not reported"
                                                               : "not finite"));
  }
  return listed(breaches);
}

std::string best_text(const Json& sweep) {
  const Json& best = sweep.at("best");
  if (best.is_null()) return "";
  if (const Json point = sweep.value("best_point", Json()); !point.is_null()) {
    const int count = point.at("count");
    const auto seeds = std::ssize(sweep.at("repeats").at("seeds"));
    return strfmt("{}, with mean {} over {}{}", id_phrase(best.at("id")), objectives_text(point),
                  count < seeds ? strfmt("{} of ", count) : "", counted(seeds, "seed"));
  }
  if (best.value("objectives", Json()).size() > 1)
    return strfmt("{}, with {}", id_phrase(best.at("id")), objectives_text(best));
  return strfmt("{}, with {} {}", id_phrase(best.at("id")), text_at(sweep, "metric"),
                number_text(best.at("objective").get<double>()));
}

std::optional<double> best_objective(const Json& sweep) {
  const Json point = sweep.value("best_point", Json());
  return optional_member<double>(point.is_null() ? sweep.at("best") : point, "objective");
}

std::string memory_cell(const Json& job) {
  if (job.at("state") == "waiting") {
    const std::string wanted = text_at(job.at("options"), "vram");
    const Result<Bytes> size = parse_bytes(wanted);
    return size ? short_size(*size) : wanted;
  }
  if (job.at("gpus").empty()) {
    const std::optional<Bytes> on_node = optional_member<Bytes>(job, "peak_vram_bytes");
    return on_node ? short_size(*on_node) : "";
  }
  if (job.at("state") == "running") {
    return share_text(optional_member<Bytes>(job, "vram_bytes"),
                      optional_member<Bytes>(job, "reserved_vram_bytes"));
  }
  const std::optional<Bytes> peak = optional_member<Bytes>(job, "peak_vram_bytes");
  return peak ? short_size(*peak) : "?";
}

Table job_table(const Json& jobs, Time now) {
  Table table({{"ID", Layout::right},
               {"NAME", Layout::elastic},
               {.header = "QUEUE", .optional = true},
               {"STATE"},
               {"GPU"},
               {"MEMORY"},
               {"TIME"},
               {"NOTE", Layout::elastic}});
  const bool has_queues = std::ranges::any_of(jobs, [](const Json& job) { return !queue_text(job).empty(); });
  for (const Json& job : jobs) {
    const std::string state = state_text(job);
    const bool waiting = state == "waiting";
    const std::optional<Duration> time = waiting ? std::nullopt : running_time(job, now);
    table.add({{id_text(job.at("id"))},
               {joined_if_any({text_at(job, "name"), text_at(job, "distinction")}, " ")},
               {has_queues ? text_at(job, "queue") : ""},
               {state, colour_of_state(state)},
               {or_dash(waiting ? "" : cards_text(job))},
               {or_dash(memory_cell(job))},
               {time ? clock_text(*time) : "-"},
               {note_cell(job)}});
  }
  return table;
}

Table sweep_table(const Json& sweeps) {
  Table table({{"ID", Layout::right},
               {"NAME", Layout::elastic},
               {"STATE"},
               {"TRIALS"},
               {"BEST"},
               {"NOTE", Layout::elastic}});
  for (const Json& sweep : sweeps) {
    const std::string state = text_at(sweep, "state");
    const std::optional<int> budget = optional_member<int>(sweep, "trials");
    const int ended = ended_trials(sweep);
    const std::optional<double> best = best_objective(sweep);
    // A tuner's traceback may follow its first line.
    const std::string message = joined_if_any({api::failures_text(sweep), text_at(sweep, "message")}, " ");
    table.add({{id_text(sweep.at("id"))},
               {text_at(sweep, "name")},
               {state, colour_of_state(state)},
               {budget ? api::budget_text(ended, *budget) : std::to_string(ended)},
               {best ? number_text(*best) : "-"},
               {joined_if_any({left_phrase(sweep), message.substr(0, message.find('\n'))}, "; ")}});
  }
  return table;
}

}  // namespace gpuherd::cli
