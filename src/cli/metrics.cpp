#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string>
#include <vector>

#include "api/client.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/operands.hpp"
#include "cli/queries.hpp"
#include "cli/records.hpp"
#include "cli/wording.hpp"
#include "output/scanner.hpp"

namespace gpuherd::cli {
namespace {

/// The lines that came nearest to reporting the name that was asked for.
using NearestLines = std::vector<std::string>;

/// Prints reports as they are found, since a log may hold millions.
class ReportPrinter {
 public:
  /// With a `wanted` name, only the reports that have it are printed.
  ReportPrinter(std::string wanted, bool json) : wanted_(std::move(wanted)), json_(json) {}

  Status print_all(const std::vector<output::Report>& reports) {
    std::string text;
    for (const output::Report& report : reports) {
      if (!wanted_.empty() && !output::find_value(report.values, wanted_)) continue;
      ++count_;
      const double step = report.step.value_or(static_cast<double>(count_));
      text += json_ ? as_json(report, step) : as_row(report, step);
    }
    return print(text);
  }

  Status finish() const { return json_ ? print(count_ == 0 ? "[]\n" : "\n]\n") : Status(); }
  [[nodiscard]] bool found_any() const { return count_ > 0; }

 private:
  [[nodiscard]] std::string as_json(const output::Report& report, double step) const {
    Json values = Json::object();
    for (const auto& [name, number] : report.values) values[name] = number;
    return (count_ == 1 ? "[\n  " : ",\n  ") +
           json_text({{"step", step}, {"values", values}, {"final", report.final}});
  }

  [[nodiscard]] std::string as_row(const output::Report& report, double step) const {
    std::vector<std::string> pairs;
    for (const auto& [name, number] : report.values)
      pairs.push_back(strfmt("{}={}", printable(name), number_text(number)));
    return strfmt("{}{:>6}  {}\n", count_ == 1 ? "  STEP  VALUES\n" : "",
                  report.final ? "final" : number_text(step), join(pairs, " "));
  }

  std::string wanted_;
  bool json_;
  std::int64_t count_ = 0;
};

Result<NearestLines> scan(int file, std::string_view name, const output::Objective& objective,
                          ReportPrinter& printer) {
  output::Scanner scanner(objective);
  std::array<char, 65536> chunk;
  for (ssize_t got = 1; got > 0;) {
    got = TEMP_FAILURE_RETRY(::read(file, chunk.data(), chunk.size()));
    if (got < 0) return bad_input("{}; give a job's id or a log", os_failure("cannot read {}", name).message);
    got == 0 ? scanner.finish() : scanner.feed({chunk.data(), static_cast<std::size_t>(got)});
    GPUHERD_TRY(printer.print_all(scanner.take_reports()));
  }
  return scanner.nearest_lines();
}

Result<NearestLines> read_job(const Arguments& arguments, output::Objective objective,
                              ReportPrinter& printer) {
  const api::Client client = GPUHERD_TRY(api::Client::open());
  const Json job = GPUHERD_TRY(fetch_named_job(client, arguments));
  const int attempt = GPUHERD_TRY(chosen_attempt(job, arguments));
  if (attempt == 0) return {};
  if (objective.name.empty()) {
    GPUHERD_TRY(read_reports(keeper::Spool(client.home().state), {job.at("id").get<std::int64_t>(), attempt},
                             [&](const auto& reports) { return printer.print_all(reports); }));
    return {};
  }
  objective.step = text_at(job.at("metric"), "step");
  const std::string path = text_at(job.at("attempts").at(attempt - 1), "log");
  const Result<Fd> log = open_file(path, O_RDONLY);
  if (!log && log.error().system_code == ENOENT) return {};
  if (!log) return log.error();
  return scan(log->get(), path, objective, printer);
}

Result<NearestLines> read_source(const Arguments& arguments, const output::Objective& objective,
                                 ReportPrinter& printer) {
  if (arguments.operands.empty() || parse_id(arguments.operands[0]))
    return read_job(arguments, objective, printer);
  if (arguments.has("attempt")) return bad_input("--attempt is for a job; leave it out for a file");
  const std::string& path = arguments.operands[0];
  if (path == "-") return scan(STDIN_FILENO, "standard input", objective, printer);
  const Result<Fd> file = open_file(path, O_RDONLY);
  if (!file) return bad_input("{}; give a job's id or a log", file.error().message);
  return scan(file->get(), path, objective, printer);
}

Result<int> metrics(const Arguments& arguments) {
  const output::Objective objective{.name = arguments.value("metric").value_or("")};
  if (arguments.has("metric") && trim(objective.name).empty())
    return bad_input("--metric: give a name, such as val_acc");
  ReportPrinter printer(objective.name, arguments.json());
  const NearestLines nearest = GPUHERD_TRY(read_source(arguments, objective, printer));
  GPUHERD_TRY(printer.finish());
  if (printer.found_any()) return exit_done;
  if (objective.name.empty()) {
    say("no reports were found; they are lines such as `loss=0.41`, and --metric NAME also finds `NAME: "
        "0.41`");
    return exit_done;
  }
  say(strfmt("no line reports {0}; print it as `{0}=0.41`, or give the sweep a metric.regex",
             shown(objective.name)));
  for (const std::string& line : nearest) say("this came near: " + line);
  return exit_failed;
}

}  // namespace

Command metrics_command() {
  return {.name = "metrics",
          .usage = "[OPTIONS] [ID|FILE]",
          .summary = "Print the reports found in a job's output, or in any log",
          .examples = {"gpuherd metrics 7", "gpuherd metrics train.log --metric val_acc"},
          .operands = Operands::at_most_one,
          .flags = {{"metric", "NAME", "Look for this name, as a sweep would"},
                    {"attempt", "N", "That attempt's reports (default: the latest)"}},
          .run = metrics};
}

}  // namespace gpuherd::cli
