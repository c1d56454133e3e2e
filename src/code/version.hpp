#pragma once

#include <optional>
#include <string>

#include "code/git.hpp"
#include "core/code.hpp"

namespace gpuherd::code {

/// The state of the checkout that holds `folder`. Nothing outside one, or if git cannot tell.
///
/// Changes are those to tracked files, submodules and untracked source files. What looks like a job's
/// output is none: see file_kinds.hpp.
std::optional<core::CodeVersion> version_in(const std::string& folder, const Git& git);

}  // namespace gpuherd::code
