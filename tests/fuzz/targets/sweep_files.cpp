#include <algorithm>

#include "base/json.hpp"
#include "base/text.hpp"
#include "core/spec_json.hpp"
#include "formats/sweep_file.hpp"
#include "formats/trial_command.hpp"
#include "fuzz/checks.hpp"
#include "fuzz/target.hpp"
#include "search/sampler.hpp"

namespace gpuherd::fuzz {
namespace {

std::string text_sent(const core::SweepSpec& spec) { return json_text(core::sweep_spec_json(spec)); }

void check_first_trials(const core::SweepSpec& spec) {
  const std::unique_ptr<search::Sampler> sampler = search::make_sampler(spec.search);
  for (int number = 0; number < 3; ++number) {
    const search::Answer answer = sampler->ask(number);
    const auto* proposal = std::get_if<search::Proposal>(&answer);
    if (proposal == nullptr) return;
    GPUHERD_CHECK(parse_json(proposal->params)->is_object());
    GPUHERD_CHECK(search::is_in_space(spec.search, proposal->params));
    const formats::TrialFacts trial{proposal->params, number + 1, "/trial"};
    formats::expand_command(spec, trial);
    formats::expand_metric_file(spec, trial);
    sampler->tell(number, search::Feedback::of(number));
  }
}

/// The daemon must take what the command has loaded, as the same sweep, and be able to start it.
void check_loaded(const Result<formats::SweepFile>& file) {
  if (!accepted(file)) return;
  GPUHERD_CHECK(std::ranges::all_of(file->warnings, is_printable));
  const std::string sent = text_sent(file->spec);
  const Result<core::SweepSpec> received = core::sweep_spec_from(*parse_json(sent));
  GPUHERD_CHECK(received && text_sent(*received) == sent);
  if (received->searches_natively()) check_first_trials(*received);
}

Result<formats::SweepFile> load_text(std::string_view text) {
  return formats::load_sweep_file(scratch_file("sweep.yaml", text));
}

void check_sweep_file(std::string_view text) {
  scratch_file("space.json", R"({"x": {"_type": "choice", "_value": [1, 2]}})");
  const Result<formats::SweepFile> file = load_text(text);
  check_loaded(file);
  if (!file || !is_utf8(text) || text.find('\r') != std::string_view::npos) return;
  GPUHERD_CHECK(text_sent(load_text(with_crlf(text))->spec) == text_sent(file->spec));
}

void check_nni_space(std::string_view text) {
  scratch_file("space.json", text);
  check_loaded(
      load_text("{searchSpaceFile: space.json, trialCommand: 'true', trialConcurrency: 1, "
                "tuner: {name: TPE}, trainingService: {platform: local}}"));
}

/// Each line is a letter that stands for a flag, and what was typed after that.
void check_sweep_flags(std::string_view text) {
  if (text.find('\0') != std::string_view::npos) return;
  formats::Overrides flags;
  for (const std::string_view line : split(text, '\n')) {
    if (line.empty()) continue;
    const std::string typed(line.substr(1));
    if (line[0] == 'p') flags.parameters.push_back(typed);
    if (line[0] == 'm') flags.metrics.push_back(typed);
    if (line[0] == 'c') flags.constraints.push_back(typed);
    if (line[0] == 'f') flags.metric_file = typed;
    if (line[0] == 's') flags.method = typed;
    if (line[0] == 'e') flags.early_terminate = typed;
    if (line[0] == 'x') flags.command = typed;
  }
  check_loaded(formats::sweep_from_flags(flags, {}));
}

/// Any client may send the daemon a sweep.
void check_sweep_request(std::string_view text) {
  const Result<Json> json = parse_json(text);
  if (!json) return;
  Result<core::SweepSpec> spec;
  try {
    spec = core::sweep_spec_from(*json);
  } catch (const Json::exception&) {
    return;
  }
  if (spec) check_loaded(formats::SweepFile{*spec});
}

}  // namespace

Target sweep_files() {
  return {{{"file", check_sweep_file},
           {"nni_space", check_nni_space},
           {"flags", check_sweep_flags},
           {"request", check_sweep_request}},
          10'000};
}

}  // namespace gpuherd::fuzz
