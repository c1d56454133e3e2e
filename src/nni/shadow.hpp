#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/home.hpp"

// NNI's launcher runs the `node` in the folder of the package `nni_node`. The shadow is a folder for
// PYTHONPATH with a package of that name, whose `node` is a link to this binary.

namespace gpuherd::nni {

/// Makes the shadow in the state folder if it is missing, and returns its path.
Result<std::string> make_shadow(const Home& home);

/// The shadow, if `program` is the `node` in one.
std::optional<std::string_view> shadow_of(std::string_view program);

/// These change the environment of this process.
void enter_shadow(const std::string& shadow);
void leave_shadow(std::string_view shadow);

}  // namespace gpuherd::nni
