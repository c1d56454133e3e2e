#include "base/published_mark.hpp"

#include <cerrno>
#include <string>
#include <string_view>

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpuherd {
namespace {

constexpr std::size_t max_table_bytes = 4096;

}  // namespace

std::optional<Mark> published_mark_of(pid_t pid) {
  errno = 0;
  if (const std::optional<Mark> mark = mark_of(pid); mark || errno != EPERM) return mark;
  constexpr std::string_view row = "\nMax file locks";
  const Result<std::string> table = read_file(strfmt("/proc/{}/limits", pid), max_table_bytes);
  const std::size_t at = table ? table->find(row) : std::string::npos;
  if (at == std::string::npos) return std::nullopt;
  const std::string_view values = trim(std::string_view(*table).substr(at + row.size()));
  const std::optional<std::int64_t> soft = parse_integer(values.substr(0, values.find(' ')));
  return soft ? std::optional(Mark{static_cast<std::uint64_t>(*soft)}) : std::nullopt;
}

}  // namespace gpuherd
