#include "fuzz/target.hpp"

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const gpuherd::fuzz::Target target = gpuherd::fuzz::GPUHERD_FUZZ_TARGET();
  constexpr int keep_out_of_corpus = -1;
  return target.run({data, size}) ? 0 : keep_out_of_corpus;
}
