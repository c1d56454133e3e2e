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

Words sbatch(const Shape& shape, std::string_view token, std::string_view output) {
  Words words{"sbatch", "--nodes=1", "--ntasks=1", "--requeue", "--job-name=" + printable(shape.name)};
  if (!shape.partition.empty()) words.push_back("--partition=" + shape.partition);
  if (!shape.account.empty()) words.push_back("--account=" + shape.account);
  if (shape.gpus > 0)
    words.push_back(strfmt("--gres=gpu:{}{}{}", shape.gpu_type, shape.gpu_type.empty() ? "" : ":", shape.gpus));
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
  return {"squeue", "--noheader", "--all", "--states=all", strfmt("--user={}", user), "--format=%i|%k|%T|%N|%r"};
}

Words sacct(std::span<const JobNumber> jobs) {
  return {"sacct",
          "--noheader",
          "--parsable2",
          "--allocations",
          "--format=JobIDRaw,State,NodeList",
          "--jobs=" + join(numbers(jobs), ",")};
}

Words scancel(std::span<const JobNumber> jobs) {
  Words words = numbers(jobs);
  words.insert(words.begin(), "scancel");
  return words;
}

Words environment_for_commands(Words environment) {
  std::erase_if(environment, [](std::string_view entry) {
    const std::string_view name = entry.substr(0, entry.find('='));
    return std::ranges::any_of(option_prefixes, [&](std::string_view it) { return name.starts_with(it); }) &&
           std::ranges::count(harmless, name) == 0;
  });
  return environment;
}

}  // namespace gpuherd::slurm
