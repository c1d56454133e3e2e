#pragma once

#include <initializer_list>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/result.hpp"

// What a user's `--image`, `--mount` and `--engine-arg` mean.

namespace gpuherd::container {

using Words = std::span<const std::string>;

struct Mount {
  std::string source;  ///< A relative one lies in the job's folder.
  std::string target;  ///< Empty for the source's own path.
  bool read_only = false;

  bool operator==(const Mount&) const = default;
};

/// Reads `HOST[:INSIDE][:ro]`.
Result<Mount> parse_mount(std::string_view text);

Status check_image(std::string_view image);

/// Refuses the arguments with which gpuherd would lose track of a container.
Status check_arguments(Words arguments);

/// What a flag is given, under any of its `spellings`, in order. After a switch, that is the next word.
std::vector<std::string_view> values_of(Words arguments, std::initializer_list<std::string_view> spellings);

/// What `--env` sets a variable to.
std::optional<std::string_view> variable_in(Words arguments, std::string_view name);

/// A warning, if the container could reach cards that it was not given.
std::optional<std::string> exposure(Words arguments, Words mounts);

}  // namespace gpuherd::container
