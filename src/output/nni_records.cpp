#include "output/nni_records.hpp"

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "base/json.hpp"
#include "base/text.hpp"
#include "output/dictionary.hpp"
#include "output/number.hpp"
#include "output/values.hpp"

namespace gpuherd::output {
namespace {

constexpr std::string_view default_name = "default";
constexpr std::string_view marker = "ME";
constexpr std::size_t length_digits = 6;
constexpr std::size_t header_bytes = marker.size() + length_digits;
constexpr std::size_t max_record_bytes = header_bytes + 999'999;

/// The JSON of the record that ends where `line` does. A record's only newline is its last byte, so going
/// by lines and checking the length means that a torn record never swallows or delays those after it.
std::optional<std::string_view> find_record(std::string_view line) {
  for (std::size_t at = line.find(marker); at != std::string_view::npos; at = line.find(marker, at + 1)) {
    if (line.size() - at <= header_bytes) break;
    const std::string_view body = line.substr(at + header_bytes);
    if (parse_integer(line.substr(at + marker.size(), length_digits)) == std::ssize(body)) return body;
  }
  return std::nullopt;
}

/// The metrics in a record's `value`. That is not strict JSON: Python writes NaN and Infinity bare.
std::vector<Value> read_values(std::string_view text, const std::string& objective) {
  std::vector<Value> values;
  if (const std::optional<Number> number = take_number(text)) return {{objective, number->value()}};
  if (!starts_dictionary(text)) return values;

  std::optional<double> fallback;
  take_dictionary(text, [&](const Entry& entry) {
    if (same_name(entry.path, objective)) {
      set_declared(values, objective, entry.number.value());
    } else if (entry.path == default_name) {
      fallback = entry.number.value();
    } else {
      set_value(values, entry.path, entry.number.value());
    }
  });
  if (fallback && find_value(values, objective)) {
    set_value(values, default_name, *fallback);
  } else if (fallback) {
    set_declared(values, objective, *fallback);
  }
  return values;
}

/// A member of `record` that is a string; empty if there is none.
std::string_view text_member(const Json& record, const char* key) {
  const auto member = record.find(key);
  if (member == record.end() || !member->is_string()) return {};
  return member->get_ref<const std::string&>();
}

}  // namespace

NniReader::NniReader(std::string objective_name)
    : objective_name_(objective_name.empty() ? std::string(default_name) : std::move(objective_name)) {}

void NniReader::feed(std::string_view bytes) {
  while (!bytes.empty()) {
    std::string_view piece = bytes.substr(0, max_record_bytes / 2);
    piece = piece.substr(0, std::min(piece.find('\n'), piece.size()) + 1);
    bytes.remove_prefix(piece.size());
    if (unread_.size() + piece.size() > 2 * max_record_bytes) {
      unread_.erase(0, unread_.size() - max_record_bytes);
    }
    unread_.append(piece);
    if (!piece.ends_with('\n')) continue;
    read_line(unread_);
    unread_.clear();
  }
}

std::vector<Report> NniReader::take_reports() { return std::exchange(reports_, {}); }

void NniReader::read_line(std::string_view line) {
  const std::optional<std::string_view> body = find_record(line);
  if (!body) return;
  const Result<Json> record = parse_json(*body);
  if (!record) return;
  const std::string_view type = text_member(*record, "type");
  if (type != "FINAL" && type != "PERIODICAL") return;

  Report report{.values = read_values(text_member(*record, "value"), objective_name_),
                .final = type == "FINAL"};
  if (const auto step = record->find("step"); step != record->end() && step->is_number()) report.step = *step;
  if (report.final || !report.values.empty()) reports_.push_back(std::move(report));
}

}  // namespace gpuherd::output
