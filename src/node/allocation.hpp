#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "core/job.hpp"
#include "core/reading.hpp"

namespace gpuherd::node {

/// What Slurm has given this process, by its variables.
struct Allocation {
  std::int64_t id = 0;
  std::string node;
  bool restarted = false;
  Instant began;
  std::vector<std::string> variables;  ///< Those that are Slurm's or the node's to set, as `NAME=value`.

  static Result<Allocation> of_this_process();

  /// The submitter's context, with this node's variables in place of the login node's.
  [[nodiscard]] core::Context adapt(core::Context context) const;
  /// Puts Slurm's list of devices back into a job's finished environment, or else an empty one.
  void show_cards(std::vector<std::string>& environment, bool has_cards) const;

  /// Its cards among those of the node's driver. One that the driver does not show has no UUID.
  [[nodiscard]] std::vector<core::Grant> cards_among(const std::vector<core::CardReading>& cards) const;

  /// When Slurm will end it, or `Instant::max()`. With no `lifetime`, an older Slurm has to be asked.
  [[nodiscard]] Instant find_end(std::optional<Duration> lifetime) const;
};

}  // namespace gpuherd::node
