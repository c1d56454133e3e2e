#include <algorithm>
#include <cctype>
#include <fstream>
#include <string>

#include "fuzz/checks.hpp"
#include "fuzz/target.hpp"

extern "C" std::size_t LLVMFuzzerMutate(char* data, std::size_t size, std::size_t max_size);

namespace {

// clang-format off
constexpr const char* edge_numbers[] = {
    "0", "1", "2", "-1", "0.5", "-0.0", "1.0000001", "710", "10000", "2147483647", "2147483648", "9007199254740991",
    "-9007199254740991", "9223372036854775807", "1e15", "1e-15", "1e308", "-1e308", "5e-324", "nan", ".inf"};
// clang-format on

/// From the file that tools/fuzz.py also gives to libFuzzer.
std::vector<std::string> dictionary_words() {
  std::vector<std::string> words{""};
  std::ifstream file("dictionary");
  for (std::string quoted; std::getline(file, quoted);) words.push_back(quoted.substr(1, quoted.size() - 2));
  return words;
}

bool in_word(unsigned char byte) {
  return std::isalnum(byte) != 0 || byte == '_' || byte == '.' || byte == '-';
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t size) {
  static const gpuherd::fuzz::Target target = gpuherd::fuzz::GPUHERD_FUZZ_TARGET();
  constexpr int keep_out_of_corpus = -1;
  return target.run({data, size}) ? 0 : keep_out_of_corpus;
}

/// Changes to bytes mostly break the syntax, so half of the mutations replace one whole word or number.
extern "C" std::size_t LLVMFuzzerCustomMutator(char* data, std::size_t size, std::size_t max_size,
                                               unsigned seed) {
  static const std::vector<std::string> words = dictionary_words();
  gpuherd::fuzz::Dice dice(seed);
  std::string text(data, size);
  const std::size_t body = text.find('\n') + 1;
  if (body == max_size) return size;
  if (body == size || dice() % 2 == 0)
    return body + LLVMFuzzerMutate(data + body, size - body, max_size - body);

  const auto place = text.begin() + static_cast<std::ptrdiff_t>(body + dice() % (size - body));
  const bool wants_number = dice() % 2 == 0;
  const auto is_wanted = [&](unsigned char byte) {
    return wants_number ? std::isdigit(byte) != 0 : in_word(byte);
  };
  const auto inside = std::find_if(place, text.end(), is_wanted);
  text.replace(std::find_if_not(std::reverse_iterator(inside), text.rend(), in_word).base(),
               std::find_if_not(inside, text.end(), in_word),
               wants_number ? edge_numbers[dice() % std::size(edge_numbers)] : words[dice() % words.size()]);
  return text.copy(data, max_size);
}
