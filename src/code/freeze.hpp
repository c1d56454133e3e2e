#pragma once

#include <string>
#include <vector>

#include "code/git.hpp"
#include "core/context.hpp"

namespace gpuherd::code {

/// Ends the name of a snapshot that is still being made. No job has run in one.
constexpr std::string_view draft_suffix = ".draft";

using Commands = std::vector<const std::vector<std::string>*>;

/// Copies the checkout that `context` is in to `place`, a new folder two below the state folder, and returns
/// the context in which `commands` run there. All is on disk by then. After an error nothing is left.
Result<core::Context> freeze(core::Context context, const Commands& commands, const std::string& place,
                             const Git& git);

}  // namespace gpuherd::code
