// How long the jobs of real clusters wait under the scheduler, beside strict first come, first served.
// Usage: bench_trace --data DIR [--load PERCENT]

#include <algorithm>
#include <cmath>
#include <iostream>

#include "main.hpp"
#include "replay.hpp"
#include "table.hpp"

namespace gpuherd::bench {
namespace {

using Hours = std::chrono::duration<double, std::ratio<3600>>;

constexpr double most_longest_wait = 1.5;

constexpr std::string_view legend =
    R"(Waits in hours, on as many simulated cards as give each cluster a load of {}%.
Where a job is wider than that, the cluster is replayed twice: with such jobs narrowed to its width and
lengthened to match, and with cards added for the widest, which lowers the load.

{:<40}{:^27}{:^27}
{:<20}{:>7}{:>7}{:>6}{:>9}{:>9}{:>9}{:>9}{:>9}{:>9}
)";

Result<std::map<std::int64_t, Trace>> read_clusters(const std::string& path) {
  const Table table = GPUHERD_TRY(read_table(path));
  std::map<std::int64_t, Trace> clusters;
  for (Table::Row row : table.rows) {
    const auto value = [&](const char* column) { return parse_integer(row[column]).value_or(-1); };
    if (value("cluster") < 0 || value("submit_s") < 0 || value("duration_s") < 1 || value("gpus") < 1)
      return bad_input("{}: a row lacks a whole number for cluster, submit_s, duration_s or gpus", path);
    clusters[value("cluster")].push_back({std::chrono::seconds(value("submit_s")),
                                          std::chrono::seconds(value("duration_s")),
                                          static_cast<int>(value("gpus"))});
  }
  for (auto& [name, trace] : clusters) {
    std::ranges::stable_sort(trace, {}, &TracedJob::submitted);
    if (trace.front().submitted == trace.back().submitted)
      return bad_input("{}: the jobs of cluster {} all come at once, so it has no load", path, name);
  }
  return clusters;
}

/// The cards that its jobs would keep busy from the first submission to the last.
double busy_cards(const Trace& trace) {
  Hours work{};
  for (const TracedJob& job : trace) work += job.length * job.gpus;
  return work / (trace.back().submitted - trace.front().submitted);
}

Trace narrowed(Trace trace, int cards) {
  for (TracedJob& job : trace) {
    if (job.gpus > cards) job = {job.submitted, job.length * job.gpus / cards, cards};
  }
  return trace;
}

struct Waits {
  Duration total{};
  Duration longest_of_wide{};

  Waits(const Trace& trace, const std::vector<Duration>& waits) {
    for (std::size_t i = 0; i < trace.size(); ++i) {
      total += waits[i];
      if (trace[i].gpus > 1) longest_of_wide = std::max(longest_of_wide, waits[i]);
    }
  }
};

std::string columns(Hours baseline, Hours ours) {
  if (baseline == Hours{}) return strfmt("{:>9}{:>9.1f}{:>9}", 0, ours.count(), "");
  return strfmt("{:>9.1f}{:>9.1f}{:>9.3f}", baseline.count(), ours.count(), ours / baseline);
}

/// Prints a row, and returns whether it meets the targets.
bool compare(const std::string& name, const Trace& trace, int cards) {
  const Waits baseline(trace, first_come_waits(trace, cards));
  const Waits ours(trace, scheduled_waits(trace, cards));
  const auto jobs = std::ssize(trace);
  std::cout << strfmt("{:<20}{:>7}{:>7}{:>5.0f}%{}{}\n", name, jobs, cards, 100 * busy_cards(trace) / cards,
                      columns(baseline.total / jobs, ours.total / jobs),
                      columns(baseline.longest_of_wide, ours.longest_of_wide))
            << std::flush;
  const bool mixed =
      std::ranges::any_of(trace, [&](const TracedJob& job) { return job.gpus != trace[0].gpus; });
  return (mixed ? ours.total < baseline.total : ours.total <= baseline.total) &&
         ours.longest_of_wide <= most_longest_wait * baseline.longest_of_wide;
}

Result<bool> run_all(const std::string& folder, int load) {
  const std::map<std::int64_t, Trace> clusters = GPUHERD_TRY(read_clusters(folder + "/itp_jobs.csv"));
  std::cout << strfmt(legend, load, "", "Mean", "Longest, of several GPUs", "Cluster", "Jobs", "Cards",
                      "Load", "Strict", "gpuherd", "Ratio", "Strict", "gpuherd", "Ratio");
  bool met = true;
  for (const auto& [name, trace] : clusters) {
    const int cards = static_cast<int>(std::ceil(busy_cards(trace) * 100 / load));
    const int widest = std::ranges::max(trace, {}, &TracedJob::gpus).gpus;
    met &= compare(strfmt("{}{}", name, widest > cards ? ", narrowed" : ""), narrowed(trace, cards), cards);
    if (widest > cards) met &= compare(strfmt("{}, cards added", name), trace, widest);
  }
  std::cout << strfmt(
      "\nThe mean is no higher, and lower with mixed sizes; the longest is at most {} times: {}\n",
      most_longest_wait, met ? "met" : "MISSED");
  return met;
}

}  // namespace
}  // namespace gpuherd::bench

int main(int argc, char** argv) {
  using namespace gpuherd::bench;
  return main_of({argv + 1, argv + argc}, {"itp_jobs.csv", "--load", 80, 100}, run_all);
}
