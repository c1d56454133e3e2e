#pragma once

#include <span>
#include <string>

#include "base/result.hpp"

namespace gpuherd::nni {

/// Carries out `command` if it is `nnictl experiment export` for a stopped experiment that gpuherd ran, which
/// nnictl would refuse. Every trial is listed, with its `status`. Returns false for any other command.
Result<bool> export_if_stopped(std::span<const std::string> command);

}  // namespace gpuherd::nni
