#include "exec/node_record.hpp"

#include <algorithm>

#include "base/clock.hpp"
#include "base/overloaded.hpp"
#include "keeper/record_format.hpp"

namespace gpuherd::exec {
namespace {

/// So that one long record holds up no other.
constexpr int max_pieces = 4;

bool has_gap(const std::string& line) { return line.find('\0') != std::string::npos; }

}  // namespace

NodeRecord::NodeRecord(const keeper::Spool& spool, Claim claim, History history)
    : claim_(std::move(claim)),
      reader_(spool.record({number(claim_.ticket.job), claim_.attempt})),
      history_(std::move(history)) {}

std::vector<core::Event> NodeRecord::read(bool last_chance) {
  has_backlog_ = true;
  for (int pieces = 0; has_backlog_ && (last_chance || pieces < max_pieces); ++pieces)
    has_backlog_ = read_piece(last_chance);
  if (!node_ && !closed_ && !last_chance) return {};

  const core::JobId job = claim_.ticket.job;
  std::vector<core::Event> news;
  if (!std::exchange(begun_, true)) {
    news.emplace_back(core::event::Began{job, claim_.ticket.token, claim_.attempt,
                                         placed_at_.value_or(wall_now()), node_.value_or(""),
                                         std::to_string(claim_.allocation)});
    if (!sightings_) sightings_.emplace();  // For its cards.
  }
  if (std::optional<core::Reports> reports = history_.take_reports())
    news.emplace_back(core::event::Reported{job, *std::move(reports), history_.take_curve()});
  for (core::Event& event : history_.take_news(job)) news.push_back(std::move(event));
  if (std::optional<core::Sightings> seen = std::exchange(sightings_, {})) {
    seen->gpus = gpus_;
    news.emplace_back(core::event::Sighted{job, claim_.attempt, *std::move(seen)});
  }
  return news;
}

/// Returns whether there is more to be had now.
bool NodeRecord::read_piece(bool last_chance) {
  keeper::RecordReader ahead = reader_;
  const Result<std::vector<std::string>> lines = ahead.read_lines();
  // A later page can reach the server before an earlier one, which until then reads as zeros.
  if (!lines || (!last_chance && std::ranges::any_of(*lines, has_gap))) return false;
  reader_ = std::move(ahead);
  for (const std::string& line : *lines) add(line);
  return !reader_.at_end();
}

void NodeRecord::add(std::string_view line) {
  if (const Result<std::optional<keeper::Entry>> entry = keeper::parse_entry(line); entry && *entry) {
    history_.add(**entry);
    if (const auto* placed = std::get_if<keeper::Placed>(&**entry)) {
      placed_at_ = placed->at;
      gpus_ = convert_grants<core::Grant>(placed->gpus);
    }
  } else if (const std::optional<NodeEntry> ours = parse_node_line(line)) {
    match(
        *ours,  //
        [&](const Arrived& arrived) { node_ = arrived.node; },
        [&](const core::Sightings& seen) { sightings_ = seen; },
        [&](const Closed& closed) { closed_ = closed; });
  }
}

core::Outcome NodeRecord::outcome() const {
  core::Outcome outcome = history_.outcome(core::Lost::keeper_killed, wall_now());
  if (finished()) return outcome;
  // A job may well exit with 0 on Slurm's SIGTERM, and before its keeper has heard of it.
  const bool exited = std::holds_alternative<core::Exit>(outcome.how);
  if (exited && !outcome.stopped) outcome.stopped = core::StopCause::asked;
  // Even with no sign of a start it may have run, on a node that took its last writes with it.
  if (!exited) outcome.how = core::Lost::record_gone;
  return outcome;
}

}  // namespace gpuherd::exec
