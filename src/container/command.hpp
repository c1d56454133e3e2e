#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/bytes.hpp"
#include "container/arguments.hpp"
#include "container/spec.hpp"

// The command lines of Docker and Podman.

namespace gpuherd::container {

struct Engine {
  enum class Kind { docker, podman };

  Kind kind = Kind::docker;
  std::string program;
  /// What Podman is to run as a container's first process, if there is such a program. Docker has its own.
  std::string init;
};

/// `Docker` or `Podman`.
std::string_view to_string(Engine::Kind kind);

struct Account {
  unsigned user = 0;
  unsigned group = 0;
  std::vector<unsigned> other_groups;
};

/// All that goes into starting a container, besides its Spec.
struct Run {
  std::vector<std::string> command;
  std::string folder;
  std::string home;
  std::vector<std::string> cards;  ///< UUIDs.
  std::vector<Mount> mounts;       ///< Besides the folder and the user's own, with whole paths.

  /// The engine's client runs with this, and takes the values from it, so that `ps` shows none.
  std::vector<std::string> environment;
  /// `NAME=value`, for what is no secret and differs from the client's own.
  std::vector<std::string> settings;

  Account account;
  unsigned umask = 022;
  Bytes ram;  ///< What it may use.
  /// Hard limits of the client's, by the names of `--ulimit`.
  std::vector<std::pair<std::string, std::int64_t>> ceilings;

  std::string name;                   ///< If empty, the engine removes the container itself.
  std::optional<std::uint64_t> mark;  ///< For its processes to wear.
  bool has_input = false;
  bool has_terminal = false;
};

std::vector<std::string> run_command(const Engine& engine, const Spec& spec, const Run& run);

}  // namespace gpuherd::container
