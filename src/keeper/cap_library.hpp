#pragma once

#include <string>
#include <vector>

#include "base/result.hpp"

// The memory cap's library, and the variables that put a job under it. An environment is a list of
// `NAME=value`.

namespace gpuherd::keeper {

/// Puts the embedded library under `state_folder` unless it is there, and returns its path. The name
/// follows from the content, so an upgrade leaves running jobs theirs. Fails if the loader could not
/// preload it from there.
Result<std::string> unpack_cap(const std::string& state_folder);

/// Replaces any earlier cap, and keeps other preloaded libraries. Both paths must be absolute.
void add_cap(std::vector<std::string>& environment, const std::string& library, const std::string& cap_file);

/// Takes out what `add_cap` of any release put in.
void remove_cap(std::vector<std::string>& environment);

}  // namespace gpuherd::keeper
