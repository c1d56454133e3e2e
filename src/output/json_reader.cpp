#include "output/json_reader.hpp"

#include "base/format.hpp"
#include "output/dictionary.hpp"
#include "output/syntax.hpp"

namespace gpuherd::output {

void JsonReader::feed(std::string_view bytes, Rows& rows) {
  for (const char byte : bytes) {
    // No string spans lines and inner objects are indented, so a torn line does not take the next with it.
    if (at_line_start_ && byte == '{') finish(rows, /*whole=*/true);
    at_line_start_ = byte == '\n' || byte == '\r';
    if (at_line_start_) quote_ = 0;
    if (depth_ > 0 || byte == '{') take(at_line_start_ ? ' ' : byte, rows);
    if (byte == '\n') ++line_;
  }
}

void JsonReader::finish(Rows& rows, bool whole) {
  if (depth_ > 0 && whole)
    rows.complain(strfmt("has an object on line {} that is not closed; it is skipped", opened_on_));
  object_.clear();
  depth_ = 0;
  quote_ = 0;
}

void JsonReader::take(char byte, Rows& rows) {
  if (depth_ == 0) opened_on_ = line_;
  if (object_.size() <= max_row_bytes) object_ += byte;
  const bool escaped = std::exchange(escaped_, false);
  if (quote_ != 0) {
    escaped_ = !escaped && byte == '\\';
    if (!escaped && byte == quote_) quote_ = 0;
  } else if (is_quote(byte)) {
    quote_ = byte;
  } else if (byte == '{') {
    ++depth_;
  } else if (byte == '}' && --depth_ == 0) {
    read_object(rows);
    object_.clear();
  }
}

void JsonReader::read_object(Rows& rows) {
  if (object_.size() > max_row_bytes) {
    return rows.complain(
        strfmt("has an object of over {} KiB on line {}; it is skipped", max_row_bytes >> 10, opened_on_));
  }
  std::string_view rest = object_;
  take_dictionary(rest, [&](const Entry& entry) {
    rows.add(entry.path, entry.number);
    if (entry.key.size() < entry.path.size()) rows.add_inner(entry.key, entry.number);
  });
  if (!rest.empty()) rows.complain(strfmt("has an object on line {} that is not JSON", opened_on_));
  rows.end_row();
}

}  // namespace gpuherd::output
