#pragma once

#include <bitset>
#include <cstddef>
#include <string_view>

#include "base/result.hpp"

// The kinds of event that users hear of: in `gpuherd events`, through `notify`, and counted in /metrics.
// Here they are "news", since an event of the core is something that the scheduler is told.

namespace gpuherd::core {

enum class News {
  job_submitted,
  job_started,
  job_requeued,
  job_finding,
  job_ended,
  sweep_started,
  sweep_paused,
  sweep_resumed,
  sweep_ended,
  gpu_failed,
  gpu_recovered,
};
constexpr std::size_t news_kinds = 11;

/// `job.ended`.
std::string_view to_string(News news);

class NewsKinds {
 public:
  NewsKinds() = default;
  NewsKinds(std::initializer_list<News> kinds) {
    for (const News news : kinds) kinds_.set(static_cast<std::size_t>(news));
  }
  static NewsKinds all();

  /// Adds each of a list with commas: kinds by name, or by `job`, `sweep` or `gpu` all of theirs.
  Status add(std::string_view names);
  [[nodiscard]] bool has(News news) const { return kinds_[static_cast<std::size_t>(news)]; }

  bool operator==(const NewsKinds&) const = default;

 private:
  std::bitset<news_kinds> kinds_;
};

}  // namespace gpuherd::core
