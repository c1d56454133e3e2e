#include "base/check.hpp"

#include <cstdio>
#include <cstdlib>

namespace gpuherd {

void broken_invariant(const char* condition, const char* file, int line) {
  std::fprintf(stderr, "gpuherd: internal error at %s:%d: %s\n", file, line, condition);
  std::abort();
}

}  // namespace gpuherd
