#pragma once

#include "store/sqlite.hpp"

namespace gpuherd::store {

/// Takes the database for this process alone and brings it to the current version. One that is newer,
/// damaged or another program's is refused untouched.
void prepare_schema(Database& database);

}  // namespace gpuherd::store
