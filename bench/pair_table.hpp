#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

namespace gpuherd::bench {

/// How jobs of some types run in pairs on one kind of card.
struct PairTable {
  struct Type {
    std::string model;
    std::string batch;  ///< Empty if it has none.
    double rate = 0;    ///< Steps a second, alone.
  };

  std::string gpu;
  std::vector<Type> types;
  /// `kept[a][b]` is the part of its rate that `a` keeps beside `b`. Zero if the pair does not run.
  std::vector<std::vector<double>> kept;
};

/// One table for each kind of card in a file with the columns of gavel_pairs.csv.
Result<std::vector<PairTable>> read_pair_tables(const std::string& path);

/// Jobs as indices of their types, in the order of the queue. Each needs `job_seconds` alone.
using Workload = std::vector<std::size_t>;

constexpr int gpu_count = 4;
constexpr double job_seconds = 3600;

/// Seconds to finish if the first queued job that can run beside a card's one job always joins it.
double blind_makespan(const PairTable& table, const Workload& jobs);

/// The least possible: the best split of the cards' time among all pairs and solo runs.
double oracle_makespan(const PairTable& table, const Workload& jobs);

}  // namespace gpuherd::bench
