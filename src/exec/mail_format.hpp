#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>

#include "core/job.hpp"
#include "core/sightings.hpp"
#include "exec/mailbox.hpp"

// What a daemon and its nodes write for each other, as docs/spool.md defines it. Either may be the newer:
// a member or a kind of entry may be added, and anything else needs a new version.

namespace gpuherd::exec {

constexpr int mail_version = 1;
/// Far more than the kernel lets a command and its environment be.
constexpr std::size_t max_mail_bytes = std::size_t{256} << 20;

/// The readers refuse a text that is cut short, damaged, or of a newer version.
std::string terms_text(const Terms& terms);
Result<Terms> parse_terms(std::string_view text);
std::string order_text(const core::Job& job);
Result<core::Job> parse_order(std::string_view text);

/// The entries that a node adds to its keeper's record. This one comes before the keeper's first,
struct Arrived {
  std::string node;
};
/// and this one after its last.
struct Closed {
  bool evicted = false;  ///< The allocation had been told to end.
};
/// Sightings leave their cards to the record's first line.
using NodeEntry = std::variant<Arrived, core::Sightings, Closed>;

std::string node_line(const NodeEntry& entry);
/// Nothing for any other line.
std::optional<NodeEntry> parse_node_line(std::string_view line);

}  // namespace gpuherd::exec
