#include "base/result.hpp"

#include <system_error>

namespace gpuherd {

Error system_failure(std::string_view tried, int code) {
  return {Error::Kind::failed, strfmt("{}: {}", tried, std::generic_category().message(code)), code};
}

}  // namespace gpuherd
