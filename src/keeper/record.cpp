#include "keeper/record.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <string_view>

#include "base/files.hpp"
#include "base/text.hpp"
#include "keeper/record_format.hpp"

namespace gpuherd::keeper {
namespace {

/// The lock belongs to the open file, so it travels with the descriptor and ends with its last holder.
bool lock(const Fd& record) { return ::flock(record.get(), LOCK_EX | LOCK_NB) == 0; }

}  // namespace

Result<Fd> create_record(const std::string& path, const Placed& placed) {
  Fd record = GPUHERD_TRY(open_file(path, O_RDWR | O_APPEND | O_CREAT | O_EXCL));
  const Status begun = lock(record) ? write_all(record.get(), entry_line(placed)) : os_failure("cannot lock");
  if (begun) return record;
  ::unlink(path.c_str());
  return system_failure("cannot create " + path, begun.error().system_code);
}

Result<std::optional<Fd>> claim_record(const std::string& path) {
  Fd record = GPUHERD_TRY(open_file(path, O_RDWR | O_APPEND));
  if (lock(record)) return std::optional(std::move(record));
  if (errno == EWOULDBLOCK) return std::optional<Fd>();
  return os_failure("cannot lock {}", path);
}

Result<std::vector<std::string>> RecordReader::read_lines() {
  const Fd file = GPUHERD_TRY(open_file(path_, O_RDONLY));
  std::array<char, max_entry_bytes> buffer;
  const ssize_t got = TEMP_FAILURE_RETRY(::pread(file.get(), buffer.data(), buffer.size(), offset_));
  if (got < 0) return os_failure("cannot read {}", path_);
  const std::string_view text(buffer.data(), static_cast<std::size_t>(got));
  at_end_ = text.size() < buffer.size();

  const std::size_t last_newline = text.rfind('\n');
  if (last_newline == std::string_view::npos) {
    if (!at_end_) offset_ += got;  // The rest of so long a line will not parse.
    return {};
  }
  offset_ += static_cast<off_t>(last_newline) + 1;
  const std::vector<std::string_view> lines = split(text.substr(0, last_newline), '\n');
  return std::vector<std::string>(lines.begin(), lines.end());
}

Result<std::vector<Entry>> RecordReader::read_more() {
  const off_t start = offset_;
  const std::vector<std::string> lines = GPUHERD_TRY(read_lines());
  std::vector<Entry> entries;
  for (const std::string& line : lines) {
    Result<std::optional<Entry>> entry = parse_entry(line);
    if (!entry) {
      offset_ = start;  // Asking again must not get past the refusal.
      return failure("cannot read {}: {}", path_, entry.error().message);
    }
    if (*entry) entries.push_back(std::move(**entry));
  }
  return entries;
}

}  // namespace gpuherd::keeper
