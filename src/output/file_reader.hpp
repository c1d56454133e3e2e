#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "output/csv_reader.hpp"
#include "output/event_reader.hpp"
#include "output/json_reader.hpp"
#include "output/origin.hpp"
#include "output/rows.hpp"

namespace gpuherd::output {

/// Finds the reports in one CSV, JSON or TensorBoard file. docs/metric-files.md gives the rules.
///
/// Any bytes may be fed. Apart from the reports not yet taken, its memory is bounded.
class FileReader {
 public:
  /// The format is that of the name in `path`, else that of the first bytes. `objective` must outlive it.
  FileReader(std::string_view path, const Objective& objective);

  /// The next bytes of the file. However they are cut into pieces, the reports are the same.
  void feed(std::string_view bytes);
  /// Its writer is gone. A last row with no newline counts only if that ended in good order, and so left the
  /// file `whole`: half a number would be a wrong one. Another writer's bytes may follow.
  void finish(bool whole);

  void yield_names() { rows_.yield_names(); }
  std::vector<Report> take_reports() { return rows_.take_reports(); }

  /// The first thing that was wrong, in words that follow the file's name. Empty if there was none.
  [[nodiscard]] const std::string& problem() const { return rows_.problem(); }
  /// It is in none of the formats, so there is no point in feeding more.
  [[nodiscard]] bool refused() const { return refused_; }

 private:
  void begin();

  std::optional<FileFormat> named_format_;
  Rows rows_;
  std::string head_;  ///< The first bytes, until there are enough to tell the format.
  std::optional<std::variant<CsvReader, JsonReader, EventReader>> reader_;
  bool refused_ = false;
};

}  // namespace gpuherd::output
