#pragma once

#include <span>
#include <string>

namespace gpuherd::cli {

/// Answers `gpuherd --complete WORD...`, as `Offers` describes. The words are those after the program's name,
/// and the last is at the cursor. If the daemon is slow, the process ends with what it has offered so far.
/// Returns the exit status, which is always that of success.
int complete(std::span<const std::string> words);

}  // namespace gpuherd::cli
