#pragma once

#include <optional>
#include <string>
#include <vector>

#include "exec/history.hpp"
#include "exec/mail_format.hpp"
#include "exec/mail_room.hpp"
#include "keeper/spool.hpp"

namespace gpuherd::exec {

/// Follows the record of one attempt on a node, which may appear late and in part.
class NodeRecord {
 public:
  NodeRecord(const keeper::Spool& spool, Claim claim, History history);

  /// Reads on, within a limit, and returns the news. With `last_chance` it reads to the end, does not wait
  /// for a gap to fill, and makes sure that the attempt has been said to begin.
  std::vector<core::Event> read(bool last_chance);

  [[nodiscard]] bool begun() const { return begun_; }
  [[nodiscard]] bool closed() const { return closed_.has_value(); }
  /// Whether the last read stopped at its limit.
  [[nodiscard]] bool has_backlog() const { return has_backlog_; }

  /// How the attempt ended, once nothing more will be read.
  [[nodiscard]] bool finished() const { return closed_ && !closed_->evicted; }
  [[nodiscard]] core::Outcome outcome() const;

 private:
  bool read_piece(bool last_chance);
  void add(std::string_view line);

  Claim claim_;
  keeper::RecordReader reader_;
  History history_;
  std::optional<Time> placed_at_;
  std::vector<core::Grant> gpus_;
  std::optional<std::string> node_;
  std::optional<core::Sightings> sightings_;  ///< Not yet passed on.
  std::optional<Closed> closed_;
  bool begun_ = false;
  bool has_backlog_ = false;
};

}  // namespace gpuherd::exec
