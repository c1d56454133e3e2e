#include "slurm/replies.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpuherd::slurm {
namespace {

using End = core::SlurmEnd::State;
using Stage = Line::Stage;

constexpr std::size_t max_complaint_bytes = 1000;

/// The exchange broke, perhaps after the controller had taken the job.
constexpr auto broken_exchange = std::to_array<std::string_view>(
    {"timed out", "unable to contact", "communication", "connection", "zero bytes were transmitted",
     "unexpected message", "transport endpoint", "message receive failure", "message send failure",
     "socket error", "broken pipe", "header lengths are longer", "insane message length"});
/// The controller answered "not now". A site's own plugin can say anything, so all else is a refusal.
constexpr auto passing_trouble = std::to_array<std::string_view>(
    {"temporarily", "temporary failure", "try again later", "rate limit exceeded", "maxjobcount",
     "unable to create job record", "standby mode", "submissions disabled", "presently disabled",
     "authentication error", "authentication credential", "munge", "unable to connect to database",
     "i/o error writing script", "partition not available"});
/// Slurm names the limit on a line before its own last, which is the same for all limits.
constexpr auto submit_limits = std::to_array<std::string_view>({"maxsubmit", "grpsubmit"});
constexpr auto vague_causes = std::to_array<std::string_view>({"unspecified error", "no error"});

struct Meaning {
  std::string_view state;
  Stage stage;
  End end = End::unknown;
};

/// In any other state, such as SUSPENDED, a job still has its node.
constexpr auto meanings = std::to_array<Meaning>({
    {"PENDING", Stage::pending},
    {"REQUEUED", Stage::pending},
    {"REQUEUE_HOLD", Stage::pending},
    {"REQUEUE_FED", Stage::pending},
    {"RESV_DEL_HOLD", Stage::pending},
    {"SPECIAL_EXIT", Stage::pending},
    {"COMPLETING", Stage::completing},
    {"COMPLETED", Stage::ended, End::completed},
    {"FAILED", Stage::ended, End::failed},
    {"CANCELLED", Stage::ended, End::cancelled},
    {"TIMEOUT", Stage::ended, End::timeout},
    {"OUT_OF_MEMORY", Stage::ended, End::out_of_memory},
    {"NODE_FAIL", Stage::ended, End::node_fail},
    {"PREEMPTED", Stage::ended, End::preempted},
    {"BOOT_FAIL", Stage::ended, End::boot_fail},
    {"DEADLINE", Stage::ended, End::deadline},
    {"REVOKED", Stage::ended},
});

std::optional<Line> line_of(std::string_view number, std::string_view state) {
  const std::optional<std::int64_t> parsed = parse_integer(trim(number));
  if (!parsed || *parsed <= 0) return std::nullopt;
  const auto meaning = std::ranges::find(meanings, state.substr(0, state.find(' ')), &Meaning::state);
  if (meaning == meanings.end()) return Line{*parsed};
  return Line{*parsed, meaning->stage, meaning->end};
}

bool mentions(std::string_view text, std::span<const std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](auto it) { return text.find(it) != std::string_view::npos; });
}

/// Slurm's last word if that says anything, so that a site's advice before it misleads nobody.
std::string_view cause_in(std::string_view errors) {
  const std::size_t last = errors.rfind("batch job submission failed");
  if (last == std::string_view::npos) return errors;
  const std::string_view cause = errors.substr(last, errors.find('\n', last) - last);
  return mentions(cause, vague_causes) ? errors : cause;
}

}  // namespace

std::string complaint_of(std::string_view command, const Reply& reply) {
  Words lines;
  for (const std::string_view line : split(reply.errors, '\n')) {
    if (!trim(line).empty()) lines.emplace_back(trim(line));
  }
  if (!lines.empty()) return printable(clipped(join(lines, "; "), max_complaint_bytes));
  if (!reply.code) return strfmt("{} did not answer", command);
  return strfmt("{} exited with {} and no answer", command, *reply.code);
}

Submission read_sbatch(const Reply& reply) {
  using Kind = Submission::Kind;
  // A site's wrapper may print a banner first, or drop --parsable.
  constexpr std::string_view wordy = "Submitted batch job ";
  const std::vector<std::string_view> lines = split(reply.output, '\n');
  for (auto line = lines.rbegin(); line != lines.rend(); ++line) {
    const std::string_view rest = line->starts_with(wordy) ? line->substr(wordy.size()) : *line;
    const std::optional<std::int64_t> number = parse_integer(trim(rest.substr(0, rest.find(';'))));
    if (number && *number > 0) return {Kind::accepted, *number};
  }
  std::string words = complaint_of("sbatch", reply);
  const std::string errors = lowercase(reply.errors);
  const std::string_view cause = cause_in(errors);
  if (reply.code.value_or(0) == 0 || mentions(cause, broken_exchange))
    return {Kind::unsure, 0, std::move(words)};
  const bool will_pass = mentions(cause, passing_trouble) || mentions(errors, submit_limits);
  return {will_pass ? Kind::deferred : Kind::refused, 0, std::move(words)};
}

std::vector<Line> read_squeue(std::string_view output) {
  std::vector<Line> lines;
  for (const std::string_view text : split(output, '\n')) {
    const std::vector<std::string_view> fields = split(text, '|');
    std::optional<Line> line = fields.size() < 4 ? std::nullopt : line_of(fields[0], fields[2]);
    if (!line) continue;
    line->comment = fields[1];
    const std::string_view reason =
        trim(text.substr(static_cast<std::size_t>(fields[3].data() - text.data())));
    if (reason != "None") line->reason = printable(clipped(reason, max_complaint_bytes));
    lines.push_back(std::move(*line));
  }
  return lines;
}

std::vector<Line> read_sacct(std::string_view output) {
  std::vector<Line> lines;
  for (const std::string_view text : split(output, '\n')) {
    const std::vector<std::string_view> fields = split(text, '|');
    std::optional<Line> line = fields.size() < 2 ? std::nullopt : line_of(fields[0], fields[1]);
    if (!line) continue;
    if (fields[1].starts_with("CANCELLED by ")) line->reason = printable(clipped(fields[1], 100));
    lines.push_back(std::move(*line));
  }
  return lines;
}

}  // namespace gpuherd::slurm
