#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "output/rows.hpp"

namespace gpuherd::output {

/// Reads a table whose header names its columns. Cells that are empty or text are passed over.
///
/// The header gives the separator. Titles above it are skipped, and a script that starts again may append
/// another.
class CsvReader {
 public:
  void feed(std::string_view bytes, Rows& rows);
  /// Ends a last row that has no newline. It counts only if it is known to be `whole`.
  void finish(Rows& rows, bool whole);

 private:
  void track_quotes(char byte);
  void read_row(Rows& rows);
  bool take_header();

  std::string row_;
  std::int64_t line_ = 1;
  bool at_cell_start_ = true;
  bool quoted_ = false;
  bool too_long_ = false;

  char separator_ = ',';
  std::vector<std::string> header_;
  std::set<std::string> known_names_;  ///< Those of the header that are words.
  bool settled_ = false;  ///< The header is no title: it names a step, or numbers have followed it.
};

}  // namespace gpuherd::output
