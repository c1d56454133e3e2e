#include "slurm/commands.hpp"

#include <algorithm>
#include <array>

#include "base/text.hpp"

namespace gpuherd::slurm {
namespace {

/// Slurm's commands take options from these, and from those of a Slurm job that the submitter may be in.
constexpr auto option_prefixes =
    std::to_array<std::string_view>({"SBATCH_", "SQUEUE_", "SCANCEL_", "SACCT_", "SLURM_"});
/// They say which cluster is meant, or where on it a job belongs.
constexpr auto harmless = std::to_array<std::string_view>(
    {"SLURM_CONF", "SLURM_CONF_SERVER", "SLURM_JWT", "SBATCH_ACCOUNT", "SBATCH_CONSTRAINT",
     "SBATCH_PARTITION", "SBATCH_QOS", "SBATCH_RESERVATION", "SBATCH_TIMELIMIT", "SBATCH_WCKEY"});

// A longer allocation pays Slurm's queue less often, but fits fewer gaps and partitions.
constexpr int jobs_to_an_allocation = 10;
constexpr Duration longest_for_reuse = 1h;

/// Slurm expands `%j` and the like, unless the path has a backslash, which then escapes what follows it.
std::string literal_path(std::string_view path) {
  const char special = std::ranges::count(path, '\\') > 0 ? '\\' : '%';
  std::string pattern;
  for (const char c : path) pattern.append(c == special ? 2 : 1, c);
  return pattern;
}

Words numbers(std::span<const JobNumber> jobs) {
  Words words;
  for (const JobNumber job : jobs) words.push_back(std::to_string(job));
  return words;
}

}  // namespace

std::optional<Duration> parse_time_limit(std::string_view text) {
  constexpr auto units = std::to_array<Duration>({24h, 1h, 1min, 1s});
  const std::size_t dash = text.find('-');
  const bool has_days = dash != std::string_view::npos;
  std::vector<std::string_view> parts = split(has_days ? text.substr(dash + 1) : text, ':');
  if (parts.size() > 3) return std::nullopt;
  std::size_t unit = has_days ? 0 : parts.size() == 3 ? 1 : 2;
  if (has_days) parts.insert(parts.begin(), text.substr(0, dash));

  Duration limit{};
  for (const std::string_view part : parts) {
    const std::optional<std::int64_t> count = parse_integer(part);
    if (!count || *count < 0 || *count > max_duration / units[unit]) return std::nullopt;
    limit += *count * units[unit++];
  }
  if (limit == Duration{}) return std::nullopt;
  return limit;
}

std::optional<Duration> time_to_ask(std::optional<Duration> limit, Duration kill_grace, bool reuse,
                                    const Words& extra) {
  for (auto word = extra.rbegin(); word != extra.rend(); ++word) {
    for (const std::string_view flag : {"--time=", "-t"}) {
      if (word->starts_with(flag)) return parse_time_limit(std::string_view(*word).substr(flag.size()));
    }
  }
  if (!limit) return std::nullopt;
  const Duration one = *limit + kill_grace + time_margin;
  return reuse ? std::max(one, std::min(one * jobs_to_an_allocation, longest_for_reuse)) : one;
}

Words sbatch(const Shape& shape, std::string_view token, std::string_view output) {
  Words words{"sbatch", "--nodes=1", "--ntasks=1", "--requeue", "--job-name=" + printable(shape.name)};
  if (!shape.partition.empty()) words.push_back("--partition=" + shape.partition);
  if (!shape.account.empty()) words.push_back("--account=" + shape.account);
  if (shape.gpus > 0)
    words.push_back(
        strfmt("--gres=gpu:{}{}{}", shape.gpu_type, shape.gpu_type.empty() ? "" : ":", shape.gpus));
  if (shape.cpus) words.push_back(strfmt("--cpus-per-task={}", *shape.cpus));
  // Both round up, and never to 0, which means "all there is".
  if (shape.mem) words.push_back(strfmt("--mem={}M", (shape.mem->count - 1) / (1_MiB).count + 1));
  if (shape.time)
    words.push_back(strfmt("--time={}", std::chrono::ceil<std::chrono::minutes>(*shape.time).count()));
  words.insert(words.end(), shape.extra.begin(), shape.extra.end());
  words.insert(words.end(), {"--parsable", strfmt("--comment={}", token), "--chdir=/", "--open-mode=append",
                             "--output=" + literal_path(output), "--error=" + literal_path(output)});
  return words;
}

std::string script(const Words& command) { return strfmt("#!/bin/sh\nexec {}\n", shell_join(command)); }

Words squeue(std::uint32_t user) {
  // Without --all, jobs in hidden partitions are left out. A reason is free text, so it comes last.
  return {"squeue", "--noheader", "--all", "--states=all", strfmt("--user={}", user), "--format=%i|%k|%T|%r"};
}

Words sacct(std::span<const JobNumber> jobs) {
  return {"sacct",
          "--noheader",
          "--parsable2",
          "--allocations",
          "--format=JobIDRaw,State",
          "--jobs=" + join(numbers(jobs), ",")};
}

Words scancel(std::span<const JobNumber> jobs, bool only_pending) {
  Words words = numbers(jobs);
  if (only_pending) words.insert(words.begin(), "--state=PENDING");
  words.insert(words.begin(), "scancel");
  return words;
}

Words environment_for_commands(Words environment) {
  std::erase_if(environment, [](std::string_view entry) {
    const std::string_view name = entry.substr(0, entry.find('='));
    // In a job that asks for no card, they would pass for Slurm's grant.
    if (name == "CUDA_VISIBLE_DEVICES" || name == "CUDA_DEVICE_ORDER") return true;
    return std::ranges::any_of(option_prefixes, [&](std::string_view it) { return name.starts_with(it); }) &&
           std::ranges::count(harmless, name) == 0;
  });
  return environment;
}

}  // namespace gpuherd::slurm
