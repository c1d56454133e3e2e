#include "keeper/record_format.hpp"

#include <cmath>
#include <limits>
#include <vector>

#include "base/json.hpp"
#include "base/names.hpp"
#include "base/overloaded.hpp"

namespace gpuherd::keeper {
namespace {

using output::Complaint;
using output::Milestone;
using output::Progress;
using output::Report;
using output::Value;

constexpr Names<StopCause, 4> stop_cause_names{{"asked", "timeout", "client_lost", "memory"}};
constexpr Names<Complaint::Kind, 5> complaint_names{
    {"gpu_memory", "perhaps_gpu_memory", "host_memory", "shared_memory", "wrong_device"}};

constexpr const char* file_source = "file";

const char* source_name(Source source) { return source == Source::log ? "log" : "nni"; }

std::string line_of(const Json& entry) { return json_text(entry) + '\n'; }

std::int64_t time_json(Time time) { return time.time_since_epoch().count(); }

Time time_from(const Json& entry) { return Time(Duration(entry.at("at_us").get<std::int64_t>())); }

Json number_json(double number) {
  if (std::isfinite(number)) return number;
  if (std::isnan(number)) return "nan";
  return number > 0 ? "inf" : "-inf";
}

double number_from(const Json& number) {
  using Limits = std::numeric_limits<double>;
  if (number.is_number()) return number.get<double>();
  if (number == "inf") return Limits::infinity();
  if (number == "-inf") return -Limits::infinity();
  return Limits::quiet_NaN();
}

Json values_json(const std::vector<Value>& values) {
  Json object = Json::object();
  for (const Value& value : values) object[value.name] = number_json(value.number);
  return object;
}

std::vector<Value> values_from(const Json& entry) {
  std::vector<Value> values;
  for (const auto& [name, number] : entry.at("values").get_ref<const Json::object_t&>()) {
    values.push_back({name, number_from(number)});
  }
  return values;
}

Json placed_json(const Placed& placed) {
  Json gpus = Json::array();
  for (const Grant& gpu : placed.gpus) {
    gpus.push_back(
        {{"uuid", gpu.uuid}, {"index", gpu.index}, {"reserved", gpu.reserved}, {"whole", gpu.whole}});
    if (gpu.instance) gpus.back()["instance"] = *gpu.instance;
  }
  return {{"entry", "placed"},   {"version", record_version}, {"at_us", time_json(placed.at)},
          {"boot", placed.boot}, {"mark", placed.mark},       {"gpus", std::move(gpus)}};
}

Placed placed_from(const Json& entry) {
  Placed placed{time_from(entry), entry.at("boot"), entry.at("mark")};
  for (const Json& gpu : entry.at("gpus")) {
    placed.gpus.push_back({gpu.at("uuid"), gpu.at("index"), gpu.at("reserved"), gpu.at("whole"),
                           optional_member<int>(gpu, "instance")});
  }
  return placed;
}

/// Reports are most of a record, so what they lack is left out.
Json report_json(const Report& report, const char* source) {
  Json entry{{"entry", "report"}, {"source", source}, {"values", values_json(report.values)}};
  if (report.step) entry["step"] = *report.step;
  if (report.final) entry["final"] = true;
  return entry;
}

Report report_from(const Json& entry) {
  return {values_from(entry), optional_member<double>(entry, "step"), entry.value("final", false)};
}

std::vector<OldFile> old_files_from(const Json& entry) {
  std::vector<OldFile> files;
  for (const Json& old : entry.at("files"))
    files.push_back(
        {old.at("file"), {old.at("inode"), old.at("size"), old.at("modified_ns")}, old.at("ending")});
  return files;
}

Json clean_json(const Clean& clean) {
  Json entry{{"entry", "clean"},
             {"at_us", time_json(clean.at)},
             {"leftovers", clean.leftovers},
             {"leftover_name", clean.leftover_name},
             {"telling_line", clean.telling_line},
             {"nearest_lines", clean.nearest_lines}};
  if (clean.complaint) {
    entry["complaint"] = complaint_names[clean.complaint->kind];
    entry["complaint_line"] = clean.complaint->line;
  }
  if (clean.met_gpu_oom) entry["met_gpu_oom"] = true;
  if (!clean.file_findings.empty()) entry["file_findings"] = clean.file_findings;
  if (clean.killed_for_ram) entry["killed_for_ram"] = true;
  if (clean.peak_ram) entry["peak_ram"] = *clean.peak_ram;
  if (clean.cpu_time) entry["cpu_us"] = clean.cpu_time->count();
  return entry;
}

Clean clean_from(const Json& entry) {
  Clean clean{time_from(entry), entry.at("leftovers"), entry.at("leftover_name"), entry.at("telling_line"),
              entry.at("nearest_lines")};
  if (const auto kind = complaint_names.find(entry.value("complaint", "")))
    clean.complaint = Complaint{*kind, entry.value("complaint_line", "")};
  clean.met_gpu_oom = entry.value("met_gpu_oom", false);
  clean.file_findings = entry.value("file_findings", "");
  clean.killed_for_ram = entry.value("killed_for_ram", false);
  clean.peak_ram = optional_member<Bytes>(entry, "peak_ram");
  if (const auto cpu_us = optional_member<std::int64_t>(entry, "cpu_us")) clean.cpu_time = Duration(*cpu_us);
  return clean;
}

Json entry_json(const Entry& entry) {
  return match(
      entry, [](const Placed& it) { return placed_json(it); },
      [](const Started& it) {
        Json entry{{"entry", "started"}, {"at_us", time_json(it.at)}, {"keeper", it.keeper}};
        if (!it.engine.empty()) entry["engine"] = it.engine;
        return entry;
      },
      [](const NotStarted& it) {
        return Json{{"entry", "not_started"}, {"message", it.message}, {"code", it.code}};
      },
      [](const Aborted& it) { return Json{{"entry", "aborted"}, {"message", it.message}}; },
      [](const Stopping& it) { return Json{{"entry", "stopping"}, {"cause", stop_cause_names[it.cause]}}; },
      [](const Warned& it) { return Json{{"entry", "warned"}, {"cause", stop_cause_names[it.cause]}}; },
      [](const Report& it) { return report_json(it, source_name(Source::log)); },
      [](const Progress& it) {
        Json entry{{"entry", "progress"},
                   {"done", or_null(it.done)},
                   {"total", or_null(it.total)},
                   {"values", values_json(it.values)}};
        if (it.overall)
          entry["overall"] = {{"done", or_null(it.overall->done)}, {"total", or_null(it.overall->total)}};
        return entry;
      },
      [](const Exited& it) {
        return Json{{"entry", "exited"},
                    {"at_us", time_json(it.at)},
                    {"code", or_null(it.code)},
                    {"signal", or_null(it.signal)}};
      },
      [](const Milestone& it) {
        return Json{
            {"entry", "milestone"}, {"at_us", time_json(it.at)}, {"series", it.series}, {"count", it.count}};
      },
      [](const Usage& it) {
        return Json{{"entry", "usage"}, {"ram", it.ram}, {"cores", it.cores}, {"busy", it.busy_processes}};
      },
      [](const Recovered&) { return Json{{"entry", "recovered"}}; },
      [](const Note& it) { return Json{{"entry", "note"}, {"text", it.text}}; },
      [](const Clean& it) { return clean_json(it); });
}

/// A cause that a later release added still means that the job was stopped.
StopCause stop_cause_from(const std::string& name) {
  return stop_cause_names.find(name).value_or(StopCause::asked);
}

output::Count count_from(const Json& it) {
  return {optional_member<std::int64_t>(it, "done"), optional_member<std::int64_t>(it, "total")};
}

std::optional<Entry> entry_from(const Json& it) {
  const auto& kind = it.at("entry").get_ref<const std::string&>();
  if (kind == "report") return report_from(it);
  if (kind == "progress") {
    const output::Count count = count_from(it);
    return Progress{count.done, count.total, values_from(it),
                    it.contains("overall") ? std::optional(count_from(it.at("overall"))) : std::nullopt};
  }
  if (kind == "milestone") return Milestone{it.at("series"), it.at("count"), time_from(it)};
  if (kind == "usage") return Usage{it.at("ram"), it.at("cores"), it.at("busy")};
  if (kind == "recovered") return Recovered{};
  if (kind == "note") return Note{it.at("text")};
  if (kind == "placed") return placed_from(it);
  if (kind == "started") return Started{time_from(it), it.at("keeper"), it.value("engine", "")};
  if (kind == "not_started") return NotStarted{it.at("message"), it.at("code")};
  if (kind == "aborted") return Aborted{it.at("message")};
  if (kind == "stopping") return Stopping{stop_cause_from(it.at("cause"))};
  if (kind == "warned") return Warned{stop_cause_from(it.at("cause"))};
  if (kind == "exited") {
    return Exited{time_from(it), optional_member<int>(it, "code"), optional_member<int>(it, "signal")};
  }
  if (kind == "clean") return clean_from(it);
  return std::nullopt;
}

/// An empty object stands for a line that is damaged.
Json parse_line(std::string_view line) {
  // The parser takes a NUL for the end of its input, and a power cut can leave a run of them.
  if (line.find('\0') != std::string_view::npos) return Json::object();
  Result<Json> json = parse_json(line);
  return json && json->is_object() ? *std::move(json) : Json::object();
}

}  // namespace

std::string entry_line(const Entry& entry) { return line_of(entry_json(entry)); }

std::string report_line(const Report& report, Source source) {
  return line_of(report_json(report, source_name(source)));
}

std::string report_line(const FileReport& found) {
  Json entry = report_json(found.report, file_source);
  entry["file"] = found.file;
  entry["row"] = found.row;
  return line_of(entry);
}

std::string old_files_line(const std::vector<OldFile>& files) {
  Json list = Json::array();
  for (const OldFile& old : files) {
    list.push_back({{"file", old.file},
                    {"inode", old.stamp.inode},
                    {"size", old.stamp.size},
                    {"modified_ns", old.stamp.modified_ns},
                    {"ending", old.ending}});
  }
  return line_of({{"entry", "old_files"}, {"files", std::move(list)}});
}

std::string rewound_line(Source source) {
  return line_of({{"entry", "rewound"}, {"source", source_name(source)}});
}

Result<std::optional<Entry>> parse_entry(std::string_view line) {
  const Json json = parse_line(line);
  try {
    if (json.value("version", record_version) > record_version) {
      return failure("a newer gpuherd wrote it; use that release");
    }
    return entry_from(json);
  } catch (const Json::exception&) {
    return std::optional<Entry>();
  }
}

FileEntry parse_file_entry(std::string_view line) {
  const Json json = parse_line(line);
  try {
    if (json.at("entry") == "old_files") return old_files_from(json);
    if (json.at("entry") != "report") return {};
    if (json.at("source") != file_source) return report_from(json);
    return FileReport{json.at("file"), json.at("row"), report_from(json)};
  } catch (const Json::exception&) {
    return {};
  }
}

void Reported::count(std::string_view line) {
  Json json = parse_line(line);
  if (json["source"] == file_source) return;
  std::int64_t& reports = json["source"] == source_name(Source::nni) ? nni : log;
  if (json["entry"] == "report") ++reports;
  if (json["entry"] == "rewound") reports = 0;
}

}  // namespace gpuherd::keeper
