#include "keeper/memory.hpp"

#include <unistd.h>

#include <string_view>

#include "base/files.hpp"
#include "base/text.hpp"

namespace gpuherd::keeper {
namespace {

constexpr std::size_t max_table_bytes = std::size_t{1} << 20;

std::string read_table(const std::string& path) {
  Result<std::string> text = read_file(path, max_table_bytes);
  return text ? *std::move(text) : "";
}

/// What follows `key` on the line that starts with it.
std::optional<std::string_view> table_value(std::string_view table, std::string_view key) {
  for (const std::string_view line : split(table, '\n')) {
    if (line.starts_with(key)) return trim(line.substr(key.size()));
  }
  return std::nullopt;
}

std::optional<std::int64_t> number_in(std::string_view table, std::string_view key) {
  const std::string_view value = table_value(table, key).value_or("");
  return parse_integer(value.substr(0, value.find(' ')));
}

Bytes kibibytes_in(std::string_view table, std::string_view key) {
  return {number_in(table, key).value_or(0) * 1024};
}

}  // namespace

Resident resident_of(pid_t pid) {
  const std::string status = read_table(strfmt("/proc/{}/status", pid));
  return {kibibytes_in(status, "RssAnon:") + kibibytes_in(status, "RssShmem:"),
          kibibytes_in(status, "RssFile:")};
}

std::optional<Bytes> share_of(pid_t pid) {
  const std::string rollup = read_table(strfmt("/proc/{}/smaps_rollup", pid));
  if (!number_in(rollup, "Pss_Anon:")) return std::nullopt;
  return kibibytes_in(rollup, "Pss_Anon:") + kibibytes_in(rollup, "Pss_Shmem:");
}

std::string oom_counter_path() {
  const std::string cgroups = read_table("/proc/self/cgroup");
  const std::string events =
      strfmt("/sys/fs/cgroup{}/memory.events", table_value(cgroups, "0::").value_or(""));
  return ::access(events.c_str(), R_OK) == 0 ? events : machine_oom_counter;
}

std::optional<std::int64_t> read_oom_kills(const std::string& path) {
  return number_in(read_table(path), "oom_kill ");
}

bool killed_for_ram(const KillEvidence& evidence) {
  return evidence.foreign_sigkill && evidence.oom_kills_before &&
         evidence.oom_kills_after > evidence.oom_kills_before;
}

}  // namespace gpuherd::keeper
