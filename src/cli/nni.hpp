#pragma once

#include "cli/command.hpp"

namespace gpuherd::cli {

Command nni_command();

}  // namespace gpuherd::cli
