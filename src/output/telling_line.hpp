#pragma once

#include <string>
#include <string_view>

namespace gpuherd::output {

/// The one of `lines` that best explains a failure: the last Python exception, else the last line that
/// looks like an error, else the last that is not blank.
std::string find_telling_line(std::string_view lines);

}  // namespace gpuherd::output
