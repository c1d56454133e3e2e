#pragma once

#include <optional>

#include "base/json_fwd.hpp"
#include "core/context.hpp"

namespace gpuherd::api {

/// Null if it is unknown.
Json code_view(const std::optional<core::CodeVersion>& code);

/// Null without one.
Json snapshot_view(const core::Context& context);

}  // namespace gpuherd::api
