#pragma once

#include <string>

#include "code/inventory.hpp"
#include "core/context.hpp"

namespace gpuherd::code {

/// Points PYTHONPATH, PATH and PWD at the context's snapshot, where they lead to code of the checkout at
/// `top`. What `pip install -e` has made importable from there joins PYTHONPATH. `program` starts the
/// command.
void redirect_search_paths(core::Context& context, const std::string& top, const Inventory& inventory,
                           const std::string& program);

}  // namespace gpuherd::code
