#include "output/event_reader.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include <boost/crc.hpp>

#include "base/digest.hpp"
#include "base/format.hpp"

namespace gpuherd::output {
namespace {

constexpr std::size_t length_bytes = 8;
constexpr std::size_t checksum_bytes = 4;

/// Past this many, a tag's kind is not remembered, and a lone number under it is read as a scalar.
constexpr std::size_t max_other_kinds = 1024;

/// Whether the first `size` of `bytes` are followed by their masked CRC-32C.
bool is_sound(std::string_view bytes, std::size_t size) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), size);
  const std::uint32_t masked = std::rotr(static_cast<std::uint32_t>(crc.checksum()), 15) + 0xA282EAD8;
  return masked == little_endian(bytes.substr(size, checksum_bytes));
}

}  // namespace

bool starts_event_record(std::string_view bytes) {
  return bytes.size() >= event_header_bytes && is_sound(bytes, length_bytes);
}

void EventReader::feed(std::string_view bytes, Rows& rows) {
  unread_ += bytes;
  std::string_view rest = unread_;
  while (take_record(rest, rows)) {
  }
  unread_ = std::string(rest);
}

void EventReader::finish(Rows& rows, bool whole) {
  if (whole && !unread_.empty())
    rows.complain("ends in the middle of a record; close the writer before the script ends");
  offset_ += unread_.size();
  unread_.clear();
  to_skip_ = 0;
  end_row(rows);
}

/// Removes a record, or what there is of a long one, or a byte of damage. False if it needs more bytes.
bool EventReader::take_record(std::string_view& bytes, Rows& rows) {
  const auto pass = [&](std::size_t size) {
    bytes.remove_prefix(size);
    offset_ += size;
    return size > 0;
  };
  const auto pass_damage = [&](std::size_t size) {
    if (rows.problem().empty()) rows.complain(strfmt("is damaged at byte {}; that part is skipped", offset_));
    return pass(size);
  };
  if (to_skip_ > 0) {
    const std::size_t size = std::min<std::uint64_t>(to_skip_, bytes.size());
    to_skip_ -= size;
    return pass(size);
  }
  if (bytes.size() < event_header_bytes) return false;
  if (!starts_event_record(bytes)) return pass_damage(1);

  const std::uint64_t length = little_endian(bytes.substr(0, length_bytes));
  if (length > max_row_bytes) {
    to_skip_ = std::min(length, std::numeric_limits<std::uint64_t>::max() - checksum_bytes) + checksum_bytes;
    return pass(event_header_bytes);
  }
  const std::string_view body = bytes.substr(event_header_bytes);
  if (body.size() < length + checksum_bytes) return false;
  // A torn record's length reaches into those that were appended after it.
  if (!is_sound(body, length)) return pass_damage(event_header_bytes);
  read_event(parse_event(body.substr(0, length)), rows);
  return pass(event_header_bytes + length + checksum_bytes);
}

void EventReader::read_event(const EventMessage& event, Rows& rows) {
  const std::string& step_tag = rows.step_name();
  const bool has_step_tag = !step_tag.empty() && step_tag != "step" && step_tag != "global_step";
  for (const EventMessage::Item& item : event.items) {
    if (!is_scalar(item)) continue;
    if (event.step != step_) {
      end_row(rows);
      step_ = event.step;
      named_at_step_ = false;
    }
    if (has_step_tag && same_name(item.tag, step_tag) && std::isfinite(*item.number)) {
      named_step_ = item.number;
      named_at_step_ = true;
    }
    if (waiting_.contains(digest_of(item.tag)) || waiting_.size() == max_report_values) end_row(rows);
    waiting_.insert(digest_of(item.tag));
    rows.add(item.tag, {*item.number});
  }
  if (!has_step_tag || named_at_step_) end_row(rows);
}

bool EventReader::is_scalar(const EventMessage::Item& item) {
  if (!item.number) return false;
  if (item.plugin.empty()) return !other_kinds_.contains(digest_of(item.tag));
  if (item.plugin == "scalars") return true;
  if (other_kinds_.size() < max_other_kinds) other_kinds_.insert(digest_of(item.tag));
  return false;
}

void EventReader::end_row(Rows& rows) {
  rows.end_row(named_step_.value_or(static_cast<double>(step_)));
  waiting_.clear();
}

}  // namespace gpuherd::output
