#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/json_fwd.hpp"
#include "core/standings.hpp"
#include "core/sweep.hpp"
#include "search/space/flat_space.hpp"

namespace gpuherd::api {

/// A copy of a sweep's trials that is kept up to date, so that those who watch it can be told what changed.
class Board {
 public:
  /// Must come first, and again before each batch of trials.
  void follow(core::Sweep sweep);
  /// `revision` is the store's for a trial that has ended.
  void note(core::Job trial, std::optional<std::int64_t> revision);
  [[nodiscard]] bool has(core::JobId trial, std::int64_t revision) const;

  [[nodiscard]] const core::Sweep& sweep() const { return sweep_; }
  /// In order of id.
  [[nodiscard]] std::span<const core::Job> trials() const { return trials_; }

  /// The table, with the trials that are unfinished or ended after the revision `since`.
  Json view(std::int64_t since, Time now);

 private:
  [[nodiscard]] std::size_t place_of(core::JobId trial) const;
  Json row_of(const core::Job& trial);
  void add_ranking(Json& view);

  core::Sweep sweep_;
  std::optional<search::FlatSpace> space_;
  std::vector<core::Job> trials_;
  std::vector<std::optional<std::int64_t>> revisions_;  ///< Of each trial.
  std::optional<core::Standings> standings_;            ///< Until a trial ends or is reopened.
};

}  // namespace gpuherd::api
