#include "output/csv_reader.hpp"

#include <algorithm>
#include <iterator>
#include <optional>

#include "base/format.hpp"
#include "base/text.hpp"
#include "output/fields.hpp"
#include "output/syntax.hpp"

namespace gpuherd::output {
namespace {

using Cells = std::vector<std::string>;

constexpr std::string_view separators = ",;\t|";

/// Without their quotes and padding, and without the empty ones at the end.
Cells cells_of(std::string_view row, char separator) {
  Cells cells;
  do {
    row = skip_while(row, [&](char c) { return is_space(c) && c != separator; });
    std::string cell;
    // A quote inside quotes is doubled, which reads as one part that ends and another that begins.
    while (consume(row, '"')) {
      const std::string_view part = row.substr(0, row.find('"'));
      row.remove_prefix(std::min(part.size() + 1, row.size()));
      cell.append(part).append(row.starts_with('"') ? "\"" : "");
    }
    const std::string_view rest = row.substr(0, row.find(separator));
    row.remove_prefix(rest.size());
    cells.emplace_back(trim(cell.append(rest)));
  } while (consume(row, separator));
  while (!cells.empty() && cells.back().empty()) cells.pop_back();
  return cells;
}

char separator_of(std::string_view header) {
  return std::ranges::max(separators, {}, [&](char separator) { return cells_of(header, separator).size(); });
}

std::optional<Number> number_in(std::string cell, char separator) {
  // Semicolons are what programs write where the comma is the decimal mark.
  if (separator == ';' && !contains(cell, "(")) std::ranges::replace(cell, ',', '.');
  std::string_view rest = cell;
  const std::optional<Number> number = take_number(rest);
  rest = skip_spaces(rest);
  return rest.empty() || rest == "%" ? number : std::nullopt;
}

bool has_number(const Cells& cells, char separator) {
  return std::ranges::any_of(cells,
                             [&](const std::string& cell) { return number_in(cell, separator).has_value(); });
}

bool means_nothing(std::string_view cell) {
  const std::string word = lowercase(cell);
  return word.empty() || word == "na" || word == "n/a" || word == "none" || word == "null" || word == "-";
}

}  // namespace

void CsvReader::feed(std::string_view bytes, Rows& rows) {
  for (const char byte : bytes) {
    if ((byte == '\n' || byte == '\r') && !quoted_) {
      finish(rows, /*whole=*/true);
    } else if (row_.size() < max_row_bytes) {
      track_quotes(byte);
      row_ += byte;
    } else if (!std::exchange(too_long_, true)) {
      rows.complain(
          strfmt("has a row of over {} KiB, or a quote that is not closed, by line {}; it is skipped",
                 max_row_bytes >> 10, line_));
      quoted_ = false;
    }
    if (byte == '\n') ++line_;
  }
}

/// A quote opens only at the start of a cell, so that the one in `27" screen` does not swallow the file.
void CsvReader::track_quotes(char byte) {
  if (byte == '"' && (quoted_ || at_cell_start_)) {
    at_cell_start_ = quoted_;  // A doubled quote opens it again.
    quoted_ = !quoted_;
  } else if (!quoted_ && byte != ' ') {
    at_cell_start_ = separators.find(byte) != std::string_view::npos;
  }
}

void CsvReader::finish(Rows& rows, bool whole) {
  if (whole && quoted_) rows.complain("has a quote that is not closed; the rows after it are lost");
  if (whole && !too_long_ && !quoted_ && !trim(row_).empty()) read_row(rows);
  row_.clear();
  at_cell_start_ = true;
  quoted_ = too_long_ = false;
}

void CsvReader::read_row(Rows& rows) {
  const Cells cells = cells_of(row_, separator_);
  const bool numeric = has_number(cells, separator_);
  if ((header_.empty() || !numeric) && take_header()) return;
  if (row_.starts_with('#') && !numeric) return;
  if (header_.empty()) {
    if (numeric) rows.complain("has no header; make its first row the names of its columns");
    return;
  }
  if (cells.size() > header_.size()) {
    if (!numeric) return;
    return rows.complain(strfmt("has {} cells on line {} and {} in its header; such rows are skipped",
                                cells.size(), line_, counted(std::ssize(header_), "name")));
  }
  settled_ |= numeric;
  for (std::size_t at = 0; at < cells.size(); ++at) {
    if (const std::optional<Number> number = number_in(cells[at], separator_)) {
      rows.add(header_[at], *number);
    } else if (rows.is_declared(header_[at]) && !means_nothing(cells[at])) {
      rows.complain(strfmt("has \"{}\" for {} on line {}, which is skipped; write numbers as in 1234.5",
                           printable(clipped(cells[at], 40)), printable(header_[at]), line_));
    }
  }
  rows.end_row();
}

/// Makes the row the header if it is the first, or is under a title, or is a later run's. A row of data
/// can be all text too, but it then has words such as `None` and none of the header's names.
bool CsvReader::take_header() {
  // NumPy's `savetxt` writes the header as a comment.
  const std::string_view row = skip_while(row_, [](char c) { return c == '#'; });
  const char separator = separator_of(row);
  Cells names = cells_of(row, separator);
  const auto is_name = [&](const std::string& cell) {
    return !number_in(cell, separator) && !means_nothing(cell);
  };
  const auto count = std::ranges::count_if(names, is_name);
  const auto known = [&](const std::string& cell) { return is_name(cell) && known_names_.contains(cell); };
  const bool has_step =
      std::ranges::any_of(names, [](const std::string& name) { return step_rank(name).has_value(); });
  const bool is_header = settled_ ? !row_.starts_with('#') && std::ranges::any_of(names, known)
                                  : has_step || (count > 0 && count >= std::ssize(known_names_));
  if (!is_header) return false;
  settled_ |= has_step;
  known_names_.clear();
  std::ranges::copy_if(names, std::inserter(known_names_, known_names_.end()), is_name);
  separator_ = separator;
  header_ = std::move(names);
  return true;
}

}  // namespace gpuherd::output
