#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

namespace gpuherd::formats {

/// Where something was written.
struct Place {
  std::string source;  ///< A file, a variable or a flag.
  int line = 0;        ///< From 1. Only a file has lines.
  std::string key;     ///< The path to a value, such as `tuner.name`. Empty for the whole source.

  /// `SOURCE:LINE`, or the source alone.
  [[nodiscard]] std::string where() const { return line > 0 ? source + ':' + std::to_string(line) : source; }
};

/// Collects what is wrong with some files, so that one run can show it all.
class Report {
 public:
  /// More faults than this are counted, not listed. The same goes for warnings.
  static constexpr std::size_t max_listed = 100;

  /// A message gives the cause and then, after a semicolon, the mend.
  void fault(const Place& place, std::string_view message) { faults_.add(place, message); }
  void warn(const Place& place, std::string_view message) { warnings_.add(place, message); }

  [[nodiscard]] std::size_t fault_count() const { return faults_.count; }

  /// Bad input with one `SOURCE:LINE: key: message` a line, in the order of each source's lines.
  Status status() const;
  [[nodiscard]] std::vector<std::string> warnings() const { return warnings_.lines(); }

 private:
  struct Notes {
    struct Note {
      Place place;
      std::string text;
    };

    void add(const Place& place, std::string_view message);
    [[nodiscard]] std::vector<std::string> lines() const;

    std::vector<Note> listed;
    std::size_t count = 0;
  };

  Notes faults_;
  Notes warnings_;
};

}  // namespace gpuherd::formats
