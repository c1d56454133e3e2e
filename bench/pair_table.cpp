#include "pair_table.hpp"

#include <algorithm>
#include <array>
#include <limits>
#include <list>

#include "table.hpp"

namespace gpuherd::bench {
namespace {

constexpr double tiny = 1e-9;

std::size_t index_of(PairTable& table, PairTable::Type type) {
  const auto found = std::ranges::find_if(
      table.types, [&](const PairTable::Type& t) { return t.model == type.model && t.batch == type.batch; });
  if (found != table.types.end()) return static_cast<std::size_t>(found - table.types.begin());
  table.types.push_back(std::move(type));
  table.kept.resize(table.types.size());
  for (std::vector<double>& row : table.kept) row.resize(table.types.size());
  return table.types.size() - 1;
}

/// The most that `gains`·y can be, with y ≥ 0 and row·y ≤ 1 for each row, by the simplex method.
double maximum(const std::vector<double>& gains, std::vector<std::vector<double>> rows) {
  const std::size_t n = gains.size();
  for (std::vector<double>& row : rows) row.push_back(1);
  std::vector<double>& objective = rows.emplace_back(n + 1);
  std::ranges::transform(gains, objective.begin(), std::negate());
  for (;;) {
    const auto column = static_cast<std::size_t>(std::min_element(objective.begin(), objective.end() - 1) -
                                                 objective.begin());
    if (objective[column] > -tiny) return objective[n];
    std::vector<double>& pivot = *std::ranges::min_element(rows, {}, [&](const std::vector<double>& row) {
      return row[column] > tiny ? row[n] / row[column] : std::numeric_limits<double>::infinity();
    });
    const double scale = std::exchange(pivot[column], 1);
    for (double& value : pivot) value /= scale;
    for (std::vector<double>& row : rows) {
      if (&row == &pivot) continue;
      const double factor = std::exchange(row[column], 0);
      for (std::size_t j = 0; j <= n; ++j) row[j] -= factor * pivot[j];
    }
  }
}

}  // namespace

Result<std::vector<PairTable>> read_pair_tables(const std::string& path) {
  Table csv = GPUHERD_TRY(read_table(path));
  std::vector<PairTable> tables;
  for (Table::Row& row : csv.rows) {
    const auto alone_a = parse_real(row["alone_a"]);
    const auto alone_b = parse_real(row["alone_b"]);
    const auto paired_a = parse_real(row["paired_a"]);
    if (!(alone_a > 0 && alone_b > 0 && paired_a >= 0))
      return bad_input("{}: each row needs the rates alone_a, alone_b and paired_a", path);
    auto table = std::ranges::find(tables, row["gpu"], &PairTable::gpu);
    if (table == tables.end()) table = tables.insert(table, {.gpu = row["gpu"]});
    const std::size_t a = index_of(*table, {row["model_a"], row["batch_a"], *alone_a});
    const std::size_t b = index_of(*table, {row["model_b"], row["batch_b"], *alone_b});
    table->kept[a][b] = *paired_a / *alone_a;
  }
  return tables;
}

double blind_makespan(const PairTable& table, const Workload& jobs) {
  struct Running {
    std::size_t type;
    double left = job_seconds;
  };
  std::list<std::size_t> queue(jobs.begin(), jobs.end());
  std::array<std::vector<Running>, gpu_count> cards;
  const auto rate = [&](const std::vector<Running>& card, std::size_t i) {
    return card.size() == 1 ? 1 : table.kept[card[i].type][card[1 - i].type];
  };
  for (double now = 0;;) {
    for (const std::size_t residents : {0U, 1U}) {
      for (std::vector<Running>& card : cards) {
        if (card.size() != residents) continue;
        const auto next = std::ranges::find_if(
            queue, [&](std::size_t type) { return card.empty() || table.kept[type][card[0].type] > 0; });
        if (next == queue.end()) continue;
        card.push_back({*next});
        queue.erase(next);
      }
    }
    if (std::ranges::all_of(cards, &std::vector<Running>::empty)) return now;

    double step = std::numeric_limits<double>::infinity();
    for (const std::vector<Running>& card : cards) {
      for (std::size_t i = 0; i < card.size(); ++i) step = std::min(step, card[i].left / rate(card, i));
    }
    now += step;
    for (std::vector<Running>& card : cards) {
      for (std::size_t i = 0; i < card.size(); ++i) card[i].left -= step * rate(card, i);
      std::erase_if(card, [](const Running& job) { return job.left < 1e-6; });
    }
  }
}

double oracle_makespan(const PairTable& table, const Workload& jobs) {
  // The dual problem: price each type's work, so that no way to use a card earns more than 1 a second.
  const std::size_t n = table.types.size();
  std::vector<double> work(n);
  for (const std::size_t type : jobs) work[type] += job_seconds;
  std::vector<std::vector<double>> uses;
  for (std::size_t a = 0; a < n; ++a) {
    uses.emplace_back(n)[a] = 1;
    for (std::size_t b = a; b < n; ++b) {
      std::vector<double>& pair = uses.emplace_back(n);
      pair[a] += table.kept[a][b];
      pair[b] += table.kept[b][a];
    }
  }
  return maximum(work, std::move(uses)) / gpu_count;
}

}  // namespace gpuherd::bench
