#include "fuzz/checks.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "base/digest.hpp"
#include "base/text.hpp"
#include "output/summary.hpp"

namespace gpuherd::fuzz {
namespace {

struct ScratchFolder {
  ScratchFolder() { GPUHERD_CHECK(::mkdtemp(path.data()) != nullptr); }
  ~ScratchFolder() { std::filesystem::remove_all(path); }

  std::string path = std::filesystem::temp_directory_path() / "gpuherd-fuzz-XXXXXX";
};

bool same_value(const output::Value& a, const output::Value& b) {
  return a.name == b.name && (a.number == b.number || (std::isnan(a.number) && std::isnan(b.number)));
}

}  // namespace

Dice dice_for(std::string_view bytes) { return Dice(static_cast<Dice::result_type>(digest_of(bytes))); }

std::vector<std::string_view> pieces_of(std::string_view bytes) {
  Dice dice = dice_for(bytes);
  const std::size_t longest = 1 + bytes.size() / 4;
  std::vector<std::string_view> pieces;
  while (!bytes.empty()) {
    pieces.push_back(bytes.substr(0, 1 + dice() % (dice() % 4 == 0 ? longest : 3)));
    bytes.remove_prefix(pieces.back().size());
  }
  return pieces;
}

std::string with_crlf(std::string_view text) {
  std::string changed;
  for (std::size_t end = 0; (end = text.find('\n')) != std::string_view::npos; text.remove_prefix(end + 1))
    changed.append(text.substr(0, end)).append("\r\n");
  return changed.append(text);
}

std::string scratch_file(std::string_view name, std::string_view bytes) {
  static const ScratchFolder folder;
  const std::string path = strfmt("{}/{}", folder.path, name);
  std::filesystem::remove(path);  // ext4 flushes a file that was truncated and written again.
  GPUHERD_CHECK((std::ofstream(path) << bytes << std::flush).good());
  return path;
}

bool is_printable(std::string_view text) { return printable(text) == text; }

void check_error(const Error& error) {
  GPUHERD_CHECK(!error.message.empty());
  GPUHERD_CHECK(std::ranges::all_of(split(error.message, '\n'), is_printable));
}

void check_reports(const std::vector<output::Report>& reports, const output::Objective& objective) {
  output::Summary summary(objective);
  for (const output::Report& report : reports) {
    GPUHERD_CHECK(report.final || !report.values.empty());
    GPUHERD_CHECK(report.values.size() <= output::max_report_values + 1 + objective.others.size());
    GPUHERD_CHECK(std::isfinite(report.step.value_or(0)));
    for (const output::Value& value : report.values) {
      GPUHERD_CHECK(!value.name.empty() && value.name.size() <= output::max_name_bytes);
      GPUHERD_CHECK(is_printable(value.name));
      GPUHERD_CHECK(std::ranges::count(report.values, value.name, &output::Value::name) == 1);
    }
    summary.add(report);
  }
  GPUHERD_CHECK(std::isfinite(summary.objective().value_or(0)));
}

bool same_reports(const std::vector<output::Report>& a, const std::vector<output::Report>& b) {
  return std::ranges::equal(a, b, [](const output::Report& one, const output::Report& other) {
    return one.step == other.step && one.final == other.final &&
           std::ranges::equal(one.values, other.values, same_value);
  });
}

}  // namespace gpuherd::fuzz
