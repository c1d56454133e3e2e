#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "output/event_message.hpp"
#include "output/rows.hpp"

namespace gpuherd::output {

/// A record starts with its length and the checksum of that.
constexpr std::size_t event_header_bytes = 12;

bool starts_event_record(std::string_view bytes);

/// Reads the scalars of a TensorBoard event file, each at its event's step. Past damage, it goes on from the
/// next sound record.
///
/// If the objective names a step that is a tag, such as Lightning's `epoch`, scalars wait until that has
/// been logged for the same step, or until the step is over.
class EventReader {
 public:
  void feed(std::string_view bytes, Rows& rows);
  /// Drops a record that is cut short. In a file that is known to be `whole`, that is a fault.
  void finish(Rows& rows, bool whole);

 private:
  bool take_record(std::string_view& bytes, Rows& rows);
  void read_event(const EventMessage& event, Rows& rows);
  bool is_scalar(const EventMessage::Item& item);
  void end_row(Rows& rows);

  std::string unread_;
  std::uint64_t offset_ = 0;   ///< Of `unread_` in the file.
  std::uint64_t to_skip_ = 0;  ///< What is left of a record that is too long.

  std::set<std::int64_t> other_kinds_;  ///< Digests of tags whose numbers are not scalars.
  std::set<std::int64_t> waiting_;      ///< Digests of the tags in the open row.
  std::int64_t step_ = 0;
  std::optional<double> named_step_;
  bool named_at_step_ = false;
};

}  // namespace gpuherd::output
