#pragma once

#include <iostream>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/text.hpp"

namespace gpuherd::bench {

/// A benchmark's command line: `--data DIR`, and perhaps one number.
struct Usage {
  std::string_view files;  ///< What DIR must hold.
  std::string_view flag;
  int number = 0;  ///< The default.
  int most = 0;
};

/// Calls `run(folder, number)`, which says whether its targets were met, and returns the exit status.
int main_of(const std::vector<std::string>& words, const Usage& usage, auto run) {
  const bool has_number = words.size() == 4 && !usage.flag.empty() && words[2] == usage.flag;
  const std::int64_t number = has_number ? parse_integer(words[3]).value_or(0) : usage.number;
  const bool in_range = !has_number || (number >= 1 && number <= usage.most);
  if ((words.size() != 2 && !has_number) || words[0] != "--data" || !in_range) {
    std::cerr << strfmt("usage: --data DIR{}\n",
                        usage.flag.empty() ? "" : strfmt(" [{} 1..{}]", usage.flag, usage.most));
    return 2;
  }
  const Result<bool> met = run(words[1], static_cast<int>(number));
  if (met) return *met ? 0 : 1;
  std::cerr << strfmt("{}\n--data must name a folder with {}.\n", met.error().message, usage.files);
  return 2;
}

}  // namespace gpuherd::bench
