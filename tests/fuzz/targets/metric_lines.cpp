#include <algorithm>

#include "fuzz/checks.hpp"
#include "fuzz/target.hpp"
#include "output/frames.hpp"
#include "output/scanner.hpp"
#include "output/tallies.hpp"

namespace gpuherd::fuzz {
namespace {

struct Scan {
  std::vector<output::Report> reports;
  std::string telling_line;
  std::optional<output::Complaint> complaint;
};

/// It asks for the progress after each piece, as a keeper does.
Scan scan(const std::vector<std::string_view>& pieces, const output::Objective& objective,
          output::Tallies* tallies = nullptr) {
  output::Scanner scanner(objective, tallies);
  for (const std::string_view piece : pieces) {
    scanner.feed(piece);
    if (const std::optional<output::Progress> progress = scanner.take_progress())
      check_reports({{.values = progress->values, .final = true}}, objective);
    if (tallies != nullptr) tallies->stamp({});
  }
  scanner.finish();
  GPUHERD_CHECK(std::ranges::all_of(scanner.nearest_lines(), is_printable));
  return {scanner.take_reports(), scanner.telling_line(), scanner.complaint()};
}

void check_output(std::string_view bytes, const output::Objective& objective) {
  const Scan whole = scan({bytes}, objective);
  check_reports(whole.reports, objective);
  GPUHERD_CHECK(is_printable(whole.telling_line));
  GPUHERD_CHECK(!whole.complaint || is_printable(whole.complaint->line));

  const std::string crlf = with_crlf(bytes);
  output::Tallies tallies;
  const Scan cut = scan(pieces_of(dice_for(bytes)() % 2 == 0 ? bytes : crlf), objective, &tallies);
  GPUHERD_CHECK(same_reports(cut.reports, whole.reports));
  GPUHERD_CHECK(cut.telling_line == whole.telling_line);
  GPUHERD_CHECK(cut.complaint == whole.complaint);
  for (const output::Tally& tally : tallies.all()) GPUHERD_CHECK(tally.steps >= 0);
}

void check_job(std::string_view bytes) { check_output(bytes, {}); }

void check_trial(std::string_view bytes) {
  check_output(bytes, {.name = "val_acc", .maximize = true, .step = "update", .others = {"loss"}});
}

void check_regex(std::string_view bytes) { check_output(bytes, {.name = "acc", .regex = R"(Acc@5: (\S+))"}); }

}  // namespace

Target metric_lines() {
  return {{{"job", check_job}, {"trial", check_trial}, {"regex", check_regex}}, output::max_line_bytes - 50};
}

}  // namespace gpuherd::fuzz
