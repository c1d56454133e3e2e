#include "base/format.hpp"

#include <fmt/format.h>

namespace gpuherd::format_detail {

std::string render(fmt::string_view pattern, fmt::format_args arguments) {
  return fmt::vformat(pattern, arguments);
}

}  // namespace gpuherd::format_detail
