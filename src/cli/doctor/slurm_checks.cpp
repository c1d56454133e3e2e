#include "cli/doctor/slurm_checks.hpp"

#include <algorithm>

#include "base/text.hpp"
#include "cli/doctor/slurm_client.hpp"
#include "cli/doctor/slurm_visit.hpp"

namespace gpuherd::cli {
namespace {

using enum Check::Grade;

Check check_commands(const SlurmClient& slurm) {
  std::vector<std::string> missing;
  for (const char* command : {"sbatch", "squeue", "scancel", "sinfo", "scontrol"}) {
    if (!slurm.has(command)) missing.emplace_back(command);
  }
  if (!missing.empty()) {
    return {"slurm", failed, strfmt("PATH lacks {}.", listed(missing)),
            "Work on a login node, and load Slurm's module if the cluster has one."};
  }
  const Result<std::string> version = slurm.run({"sinfo", "--version"});
  if (!version) return {"slurm", failed, version.error().message, "Get `sinfo` to work in this shell."};
  return {"slurm", ok, strfmt("Its commands are on PATH, and are of {}.", printable(*version))};
}

struct Partition {
  std::string name;
  std::string state;
  bool is_default = false;
};

Result<std::vector<Partition>> list_partitions(const SlurmClient& slurm) {
  const std::string listing = GPUHERD_TRY(slurm.run({"sinfo", "--noheader", "--all", "--format=%P %a"}));
  std::vector<Partition> partitions;
  for (const std::string_view line : split(listing, '\n')) {
    std::vector<std::string_view> words = split(line, ' ');
    if (words.size() != 2) continue;
    const bool is_default = words[0].ends_with('*');
    if (is_default) words[0].remove_suffix(1);
    partitions.push_back({printable(words[0]), printable(words[1]), is_default});
  }
  return partitions;
}

/// `wanted` may be several, joined by commas. With none, the choice is Slurm's.
Check check_partition(const SlurmClient& slurm, const std::string& wanted) {
  constexpr const char* name = "slurm-part";
  const Result<std::vector<Partition>> partitions = list_partitions(slurm);
  if (!partitions) {
    return {name, failed, partitions.error().message,
            "Get `sinfo` to work in this shell. Jobs wait while the controller is down."};
  }
  std::vector<std::string> known;
  for (const Partition& partition : *partitions) known.push_back(partition.name);
  const std::string choose = strfmt("Give --slurm-partition one of these: {}.", join(known, ", "));

  for (const std::string_view one : split(wanted, ',')) {
    const auto found = std::ranges::find_if(
        *partitions, [&](const Partition& it) { return one.empty() ? it.is_default : it.name == one; });
    // A site may choose one at submission, so only `sbatch` can tell.
    if (found == partitions->end() && one.empty())
      return {name, warning, "No partition is the default.", choose};
    if (found == partitions->end()) return {name, failed, strfmt("There is no partition {}.", one), choose};
    if (found->state != "up") {
      return {name, warning,
              strfmt("The partition {} is not up: its state is {}.", found->name, found->state),
              "Wait for it, or give another with --slurm-partition."};
    }
    if (one.empty()) return {name, ok, strfmt("The default partition, {}, is up.", found->name)};
  }
  return {name, ok, strfmt("The partition {} is up.", wanted)};
}

slurm::Shape shape_of(const core::Request& request) {
  return {.partition = request.slurm.partition,
          .account = request.slurm.account,
          .gpus = request.needs.gpus.value_or(1),
          .gpu_type = request.slurm.gpu_types.empty() ? "" : request.slurm.gpu_types.front(),
          .extra = request.slurm.args};
}

}  // namespace

std::vector<Check> check_slurm(const Home& home, const core::Request& request, Duration patience) {
  const SlurmClient slurm;
  std::vector<Check> checks{check_commands(slurm)};
  if (checks.back().grade == failed) return checks;
  checks.push_back(check_partition(slurm, request.slurm.partition));
  if (checks.back().grade == failed) return checks;
  checks.push_back(visit_node(slurm, shape_of(request), home.state, patience));
  return checks;
}

}  // namespace gpuherd::cli
