#pragma once

#include <string>

namespace gpuherd::keeper {

/// Removes an order's scratch folder with all in it. For a job that made none, this is one system call.
void remove_scratch(const std::string& folder);

}  // namespace gpuherd::keeper
