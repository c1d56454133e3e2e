#include "formats/export.hpp"

#include <array>

#include "api/client.hpp"
#include "base/json.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/operands.hpp"

namespace gpuherd::cli {
namespace {

constexpr std::array<std::string_view, 2> known_formats{"csv", "json"};

Result<int> export_trials(const Arguments& arguments) {
  const Json id = GPUHERD_TRY(parse_sweep(arguments.operands[0]));
  const std::string format = arguments.value("format").value_or(arguments.json() ? "json" : "csv");
  if (format == "optuna") return not_built("--format optuna");
  GPUHERD_TRY(check_choice("a format", format, known_formats));
  if (arguments.json() && format != "json") return bad_input("give either --json or --format {}", format);

  const api::Client client = GPUHERD_TRY(api::Client::open());
  const Json answer = GPUHERD_TRY(client.get("/v1/jobs?sweep=" + id_text(id)));
  const Json& trials = answer.at("jobs");
  return done(format == "json" ? print_json(trials) : print(formats::trials_csv(trials)));
}

}  // namespace

Command export_command() {
  return {.name = "export",
          .usage = "[OPTIONS] ID",
          .summary = "Print a sweep's trials as CSV or JSON",
          .examples = {"gpuherd export s1 --format csv > trials.csv"},
          .operands = Operands::one,
          .flags = {{"format", "csv|json", "The format (default: csv)"}},
          .run = export_trials};
}

}  // namespace gpuherd::cli
