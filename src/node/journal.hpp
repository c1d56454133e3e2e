#pragma once

#include <optional>
#include <string>

#include "core/card_history.hpp"
#include "core/sightings.hpp"
#include "keeper/record.hpp"
#include "keeper/spool.hpp"

namespace gpuherd::node {

/// What the node itself writes of an attempt: its part of the record, and the chart of its cards' use.
class Journal {
 public:
  /// Creates the record, with its first lines. It takes no lock: the claim has settled whose it is.
  static Result<Journal> create(const keeper::Spool& spool, keeper::AttemptKey key,
                                const keeper::Placed& placed, const std::string& node);

  /// For the keeper, which appends to it too.
  [[nodiscard]] const Fd& record() const { return record_; }

  /// Takes in a reading, and writes what is worth the daemon's while.
  void note(const core::Sightings& seen, std::optional<Bytes> held);

  /// Sends what the keeper and the job have written on to the file server, which a client puts off for
  /// half a minute.
  void push();

  /// Writes the last lines, once the keeper has gone.
  Status close(const core::Sightings& seen, bool evicted);

 private:
  Journal(const keeper::Spool& spool, keeper::AttemptKey key, const keeper::Placed& placed, Fd record);
  void chart(Time now);

  std::string log_path_;
  std::string usage_path_;
  Time began_;
  Bytes share_;
  Fd record_;
  Fd log_;

  core::Sightings written_;
  Time written_at_;
  std::optional<core::Activity> stretch_;  ///< From when the job first holds memory.
};

}  // namespace gpuherd::node
