#include "container/command.hpp"

#include <algorithm>
#include <set>
#include <string_view>

#include "base/text.hpp"
#include "container/variables.hpp"

namespace gpuherd::container {
namespace {

/// Both engines read the values of some flags as a line of CSV.
std::string csv_field(std::string_view text) {
  std::string field = "\"";
  for (const char letter : text) field.append(letter == '"' ? 2 : 1, letter);
  return field + '"';
}

/// The same for all spellings of a path in a container, and empty for the root.
std::string place_named(std::string_view path) {
  std::vector<std::string> names;
  for (const std::string_view name : split(path, '/')) {
    if (name == "..") {
      if (!names.empty()) names.pop_back();
    } else if (!name.empty() && name != ".") {
      names.emplace_back(name);
    }
  }
  return join(names, "/");
}

class Builder {
 public:
  Builder(const Engine& engine, const Spec& spec, const Run& run)
      : engine_(engine), spec_(spec), run_(run), podman_(engine.kind == Engine::Kind::podman) {}

  std::vector<std::string> build() && {
    words_ = {engine_.program, "run"};
    add_process();
    add_account();
    add_limits();
    add_mounts();
    add_cards();
    add_environment();
    // Where a flag is repeated, the last counts. So the user overrides all but what follows.
    words_.insert(words_.end(), spec_.arguments.begin(), spec_.arguments.end());
    for (const std::string& setting : run_.settings) add("--env={}", setting);
    add_device_variables();
    words_.push_back(spec_.image);
    words_.insert(words_.end(), run_.command.begin(), run_.command.end());
    return std::move(words_);
  }

 private:
  template <typename... Args>
  void add(Pattern<Args...> pattern, const Args&... args) {
    words_.push_back(strfmt<Args...>(pattern, args...));
  }

  [[nodiscard]] bool user_gives(std::initializer_list<std::string_view> flags) const {
    return !values_of(spec_.arguments, flags).empty();
  }

  void add_process() {
    words_.push_back(run_.name.empty() ? "--rm" : "--name=" + run_.name);
    add("--workdir={}", run_.folder);
    if (run_.has_input) add("--interactive");
    if (run_.has_terminal) add("--tty");
    // The job's log has it all already.
    if (!user_gives({"--log-opt"})) add("--log-driver=none");
    // The kernel drops any signal for which a container's first process has no handler.
    if (user_gives({"--pid", "--init", "--init-path"}) || (podman_ && engine_.init.empty())) return;
    add("--init");
    if (podman_) add("--init-path={}", engine_.init);
  }

  void add_account() {
    if (podman_) {
      add("--umask={:04o}", run_.umask);
      // SELinux would keep it from its folders and its cards.
      add("--security-opt=label=disable");
    }
    if (user_gives({"--user", "-u", "--userns", "--uidmap"})) return;
    const Account& account = run_.account;
    add("--user={}:{}", account.user, account.group);
    // The caller's home is not there, and the image's is not the caller's to write.
    add("--env=HOME={}", run_.home);
    if (podman_ && account.user != 0) return add("--userns=keep-id");
    for (const unsigned group : account.other_groups) add("--group-add={}", group);
  }

  void add_limits() {
    const std::vector<std::string_view> ipc = values_of(spec_.arguments, {"--ipc"});
    // Half the RAM is what a host has. It is only a limit, and takes nothing until it is used.
    if (ipc.empty() || ipc.back() == "private" || ipc.back() == "shareable")
      add("--shm-size={}", spec_.shm_size ? spec_.shm_size->count : run_.ram.count / 2);
    if (!run_.mark) return;
    add("--ulimit=locks={0}:{0}", *run_.mark);
    if (!podman_) return;
    // Any --ulimit makes Podman forget those that are configured, for its own, which it may be unable to set.
    const std::vector<std::string_view> given = values_of(spec_.arguments, {"--ulimit"});
    for (const auto& ceiling : run_.ceilings) {
      const auto covers = [&](std::string_view it) { return it == "host" || it.starts_with(ceiling.first); };
      if (std::ranges::none_of(given, covers)) add("--ulimit={0}={1}:{1}", ceiling.first, ceiling.second);
    }
  }

  void add_mounts() {
    // An engine refuses two mounts in one place, and any at the root.
    std::set<std::string, std::less<>> taken{""};
    for (const std::string_view volume : values_of(spec_.arguments, {"--volume", "-v"})) {
      if (const auto parts = split(volume, ':'); parts.size() > 1) taken.emplace(place_named(parts[1]));
    }
    const auto add_mount = [&](Mount mount) {
      if (!mount.source.starts_with('/')) mount.source = strfmt("{}/{}", run_.folder, mount.source);
      if (mount.target.empty()) mount.target = mount.source;
      if (!taken.emplace(place_named(mount.target)).second) return;
      // Unlike --volume, this takes any path, and does not have Docker create a missing one as root.
      add("--mount=type=bind,{},{}{}", csv_field("source=" + mount.source),
          csv_field("target=" + mount.target), mount.read_only ? ",readonly" : "");
    };
    for (const std::string& text : spec_.mounts) {
      if (const Result<Mount> mount = parse_mount(text)) add_mount(*mount);
    }
    add_mount({run_.folder});
    for (const Mount& mount : run_.mounts) add_mount(mount);
  }

  void add_cards() {
    if (podman_) {
      // Before version 5, Podman accepts --gpus and ignores it.
      for (const std::string& uuid : run_.cards) add("--device=nvidia.com/gpu={}", uuid);
    } else if (!run_.cards.empty()) {
      add("--gpus={}", csv_field("device=" + join(run_.cards, ",")));
    }
  }

  void add_environment() {
    for (const std::string_view entry : run_.environment) {
      const std::string_view name = entry.substr(0, entry.find('='));
      if (enters_container(name)) add("--env={}", name);
    }
  }

  void add_device_variables() {
    const bool among_others = exposure(spec_.arguments, spec_.mounts).has_value();
    std::vector<std::string> devices;
    for (const std::string& uuid : run_.cards)
      devices.push_back(among_others || uuid.starts_with("MIG-") ? uuid : std::to_string(devices.size()));
    add("--env=CUDA_VISIBLE_DEVICES={}", join(devices, ","));
    // Many images set this to `all`, and NVIDIA's runtime obeys.
    add("--env=NVIDIA_VISIBLE_DEVICES={}", run_.cards.empty() ? "void" : join(run_.cards, ","));
  }

  const Engine& engine_;
  const Spec& spec_;
  const Run& run_;
  bool podman_;
  std::vector<std::string> words_;
};

}  // namespace

std::string_view to_string(Engine::Kind kind) { return kind == Engine::Kind::podman ? "Podman" : "Docker"; }

std::vector<std::string> run_command(const Engine& engine, const Spec& spec, const Run& run) {
  return Builder(engine, spec, run).build();
}

}  // namespace gpuherd::container
