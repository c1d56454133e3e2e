// Runs each target on its seeds and past findings, with any compiler and without libFuzzer.

#include <cstdio>
#include <filesystem>
#include <map>
#include <set>
#include <string>

#include "base/files.hpp"
#include "fuzz/target.hpp"

int main(int argc, char** argv) {
  using namespace gpuherd;
  using namespace gpuherd::fuzz;
  GPUHERD_CHECK(argc == 2);
  const std::map<std::string, Target> targets{
      {"ledger_entries", ledger_entries()}, {"metric_files", metric_files()},
      {"metric_lines", metric_lines()},     {"nni_records", nni_records()},
      {"other_texts", other_texts()},       {"sizes_and_times", sizes_and_times()},
      {"sweep_files", sweep_files()}};

  for (const auto& folder : std::filesystem::directory_iterator(argv[1])) {
    const Target& target = targets.at(folder.path().filename());
    std::set<std::string> cases_with_seeds;
    for (const auto& seed : std::filesystem::directory_iterator(folder)) {
      std::fprintf(stderr, "%s\n", seed.path().c_str());
      const std::string input = *read_file(seed.path(), seed.file_size());
      GPUHERD_CHECK(target.run(input));
      cases_with_seeds.insert(input.substr(0, input.find('\n')));
    }
    GPUHERD_CHECK(cases_with_seeds.size() == target.cases.size());
  }
}
