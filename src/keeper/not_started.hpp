#pragma once

#include <optional>

#include "keeper/order.hpp"
#include "keeper/record.hpp"

// Says why a command did not start. `errno` alone misleads: a script whose interpreter is missing
// gives "No such file or directory", though the script is plainly there.

namespace gpuherd::keeper {

/// What rules the command out before it is tried.
std::optional<NotStarted> check_command(const Order& order);

/// `code` is the `errno` of the failed `chdir` or `execvp`.
NotStarted explain_folder_failure(const Order& order, int code);
NotStarted explain_exec_failure(const Order& order, int code);

}  // namespace gpuherd::keeper
