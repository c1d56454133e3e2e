#include "base/version.hpp"

namespace gpuherd {

std::string_view version() { return GPUHERD_VERSION; }

}  // namespace gpuherd
