#pragma once

#include <string>
#include <vector>

#include "container/command.hpp"
#include "keeper/order.hpp"

namespace gpuherd::keeper {

/// Whether `describe_run` adds to a list of paths that the image may have begun.
bool extends_image_paths(const Order& order);

/// How the command of `order`, which has a container, runs there for this account on this machine.
/// `image_environment` is what the image sets.
container::Run describe_run(const Order& order, const std::vector<std::string>& image_environment);

}  // namespace gpuherd::keeper
