#include <algorithm>
#include <functional>

#include "base/http.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "container/complaints.hpp"
#include "core/array.hpp"
#include "core/criteria.hpp"
#include "core/metric_file.hpp"
#include "exec/mail_format.hpp"
#include "exec/mail_room.hpp"
#include "formats/settings.hpp"
#include "formats/shell_words.hpp"
#include "fuzz/checks.hpp"
#include "fuzz/target.hpp"
#include "gpu/wire.hpp"
#include "keeper/record_format.hpp"
#include "search/space/formula.hpp"
#include "slurm/replies.hpp"

namespace gpuherd::fuzz {
namespace {

/// Whatever `read` makes of `text` can be written, and then reads back as the same.
template <typename Read, typename Write>
void check_round_trip(std::string_view text, Read read, Write write) {
  const auto value = read(text);
  if (!value) return;
  const std::string& written = write(*value);
  const auto again = read(written);
  GPUHERD_CHECK(again && write(*again) == written);
}

void check_record(std::string_view text) {
  const auto read_entry = [](std::string_view line) {
    const Result<std::optional<keeper::Entry>> entry = keeper::parse_entry(line);
    return accepted(entry) ? *entry : std::nullopt;
  };
  keeper::Reported reported;
  for (const std::string_view line : split(text, '\n')) {
    check_round_trip(line, read_entry, keeper::entry_line);
    check_round_trip(line, exec::parse_node_line, exec::node_line);
    keeper::parse_file_entry(line);
    reported.count(line);
    GPUHERD_CHECK(!read_entry(std::string(line).append(keeper::torn_line_ending)));
  }
}

void check_terms(std::string_view text) { check_round_trip(text, exec::parse_terms, exec::terms_text); }

/// An order is two texts of the store inside a third, whose quoting mutations would seldom keep right.
void check_order(std::string_view text) {
  const std::vector<std::string_view> bodies = split(text, '\n');
  const Json order{{"version", 1}, {"id", 7}, {"job", bodies.front()}, {"context", bodies.back()}};
  check_round_trip(json_text(order), exec::parse_order, exec::order_text);
}

void check_mail_name(std::string_view name) {
  check_round_trip(name, exec::parse_ticket, [](const exec::Ticket& ticket) { return to_string(ticket); });
  exec::parse_claim(name);
  exec::parse_departure(name);
}

void check_slurm(std::string_view text) {
  for (const auto read : {slurm::read_squeue, slurm::read_sacct}) {
    for (const slurm::Line& line : read(text)) GPUHERD_CHECK(is_printable(line.reason));
  }
  const slurm::Submission submission = slurm::read_sbatch({1, std::string(text), std::string(text)});
  GPUHERD_CHECK(is_printable(submission.words));
  GPUHERD_CHECK((submission.kind == slurm::Submission::Kind::accepted) == (submission.number > 0));
  GPUHERD_CHECK(slurm::parse_time_limit(text).value_or(0s) >= 0s);
}

void check_snapshot(std::string_view line) { check_round_trip(line, gpu::decode, gpu::encode); }

void check_settings(std::string_view text) {
  accepted(formats::load_settings(scratch_file("config.yaml", text)));
}

/// Each line is a job's option, as `key=value`.
void check_options(std::string_view text) {
  core::Request request;
  for (const std::string_view line : split(text, '\n')) {
    const std::size_t sign = line.find('=');
    if (sign != std::string_view::npos)
      accepted(set_option(request, line.substr(0, sign), line.substr(sign + 1)));
  }
  core::Request stored;
  GPUHERD_CHECK(set_options(stored, options_of(request)).ok());
  GPUHERD_CHECK(options_of(stored) == options_of(request));
}

void check_array(std::string_view text) {
  const Result<std::vector<int>> indices = core::parse_array(text);
  if (!accepted(indices)) return;
  GPUHERD_CHECK(!indices->empty() && std::ssize(*indices) <= core::max_array_jobs);
  GPUHERD_CHECK(std::ranges::adjacent_find(*indices, std::greater_equal()) == indices->end());
}

void check_phrase(std::string_view text) {
  check_round_trip(text, core::parse_constraint, [](const core::Constraint& it) { return to_string(it); });
  check_round_trip(text, core::parse_metric_file, std::identity());
  if (const auto words = formats::split_shell_words(text))
    GPUHERD_CHECK(*formats::split_shell_words(shell_join(*words)) == *words);
  HttpRequest request;
  read_target(text, request);
}

void check_formula(std::string_view text) {
  const Result<search::Formula> formula = search::Formula::parse(text);
  if (!formula) return;
  for (const search::Number input : {search::Number{0, true}, {-7, true}, {1e300, false}}) {
    const auto result = formula->evaluate(std::vector(formula->names().size(), input));
    GPUHERD_CHECK(!result || result->is_sound());
  }
}

void check_engine(std::string_view output) {
  GPUHERD_CHECK(is_printable(container::engine_complaint(output)));
  GPUHERD_CHECK(is_printable(container::init_complaint(output).value_or("")));
}

}  // namespace

Target other_texts() {
  return {{{"record", check_record},
           {"terms", check_terms},
           {"order", check_order},
           {"mail_name", check_mail_name},
           {"slurm", check_slurm},
           {"snapshot", check_snapshot},
           {"settings", check_settings},
           {"options", check_options},
           {"array", check_array},
           {"phrase", check_phrase},
           {"formula", check_formula},
           {"engine", check_engine}},
          10'000};
}

}  // namespace gpuherd::fuzz
