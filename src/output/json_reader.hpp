#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "output/rows.hpp"

namespace gpuherd::output {

/// Reads each outermost object as a row, once it is closed. So it takes JSON lines, an array of objects, or
/// one that is indented over many lines. Python's `NaN` and single quotes are accepted.
class JsonReader {
 public:
  void feed(std::string_view bytes, Rows& rows);
  /// Drops an object that is not closed. In a file that is known to be `whole`, that is a fault.
  void finish(Rows& rows, bool whole);

 private:
  void take(char byte, Rows& rows);
  void read_object(Rows& rows);

  std::string object_;
  std::size_t depth_ = 0;
  char quote_ = 0;  ///< The one that opened the present string.
  bool escaped_ = false;
  bool at_line_start_ = true;
  std::int64_t line_ = 1;
  std::int64_t opened_on_ = 0;
};

}  // namespace gpuherd::output
