// How much sooner a long queue finishes when the scheduler shares cards than with one job on each.
// Usage: bench_packing --data DIR [--orders N]

#include <algorithm>
#include <array>
#include <cstdio>
#include <future>
#include <random>
#include <set>

#include "base/text.hpp"
#include "main.hpp"
#include "simulation.hpp"

namespace gpuherd::bench {
namespace {

constexpr std::size_t job_count = 260;
constexpr double exclusive_makespan = job_count * job_seconds / gpu_count;

struct Column {
  std::string_view title;
  Conditions conditions;
};

constexpr std::array<Column, 5> columns{{
    {"gpuherd", {.period = 10}},
    {"at 600 s", {.period = 600}},
    {"at end", {}},
    {"two fit", {.period = 10, .memory = 5_GiB}},
    {"no sweep", {.period = 10, .as_sweep = false}},
}};

constexpr std::string_view legend =
    R"(Gain over one job a card: 260 jobs of an hour on 4 GPUs, the mean of {} orders. Cards and jobs are simulated.
  gpuherd   one sweep; progress every 10 s with 5% noise; four jobs fit a card's memory
  at 600 s  progress every 600 s
  at end    nothing before the result
  two fit   memory for two jobs on a card, not four
  no sweep  plain `--vram auto` jobs, with a command for each type
  blind     always two on a card, but never a pair that does not run
  oracle    the upper bound for pairs, with the table known
)";

void say(const std::string& text) {
  std::fputs(text.c_str(), stdout);
  std::fflush(stdout);
}

/// Equally many jobs of each type of `model`, or of every type if that is empty.
Workload workload_of(const PairTable& table, const std::string& model, std::uint64_t order) {
  std::vector<std::size_t> types;
  for (std::size_t type = 0; type < table.types.size(); ++type) {
    if (model.empty() || table.types[type].model == model) types.push_back(type);
  }
  Workload jobs(job_count);
  for (std::size_t i = 0; i < job_count; ++i) jobs[i] = types[i % types.size()];
  std::ranges::shuffle(jobs, std::mt19937_64(order));
  return jobs;
}

/// The gains for one order: one for each column, then blind pairing's and the oracle's.
std::vector<double> gains_of(const PairTable& table, const std::string& model, std::uint64_t order) {
  const Workload jobs = workload_of(table, model, order);
  std::vector<double> gains;
  for (Column column : columns) {
    column.conditions.seed = order;
    gains.push_back(exclusive_makespan / scheduled_makespan(table, jobs, column.conditions));
  }
  gains.push_back(exclusive_makespan / blind_makespan(table, jobs));
  gains.push_back(exclusive_makespan / oracle_makespan(table, jobs));
  return gains;
}

void report(const PairTable& table, int orders) {
  say(strfmt("\n{:<16}", table.gpu));
  for (const Column& column : columns) say(strfmt("{:>10}", column.title));
  say(strfmt("{:>10}{:>10}\n", "blind", "oracle"));

  std::set<std::string> models{""};
  for (const PairTable::Type& type : table.types) models.insert(type.model);
  double worst = exclusive_makespan;
  for (const std::string& model : models) {
    std::vector<std::future<std::vector<double>>> runs;
    for (int order = 0; order < orders; ++order) runs.push_back(std::async(gains_of, table, model, order));
    std::vector<double> means(columns.size() + 2);
    for (auto& run : runs) {
      const std::vector<double> gains = run.get();
      for (std::size_t i = 0; i < gains.size(); ++i) means[i] += gains[i] / orders;
      worst = std::min(worst, *std::min_element(gains.begin(), gains.begin() + columns.size()));
    }
    say(strfmt("{:<16}", model.empty() ? "Mixed" : printable(model)));
    for (const double mean : means) say(strfmt("{:>10.3f}", mean));
    say("\n");
  }
  say(strfmt("The scheduler's worst single run: {:.3f}\n", worst));
}

Result<bool> run_all(const std::string& folder, int orders) {
  const std::vector<PairTable> tables = GPUHERD_TRY(read_pair_tables(folder + "/gavel_pairs.csv"));
  say(strfmt(legend, orders));
  for (const PairTable& table : tables) report(table, orders);
  return true;
}

}  // namespace
}  // namespace gpuherd::bench

int main(int argc, char** argv) {
  using namespace gpuherd::bench;
  return main_of({argv + 1, argv + argc}, {"gavel_pairs.csv", "--orders", 6, 1000}, run_all);
}
