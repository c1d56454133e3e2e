#include "gpu/simulated_machine.hpp"

#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <filesystem>

#include <gtest/gtest.h>

#include "base/fd.hpp"
#include "base/json.hpp"
#include "base/text.hpp"

namespace gpuherd::gpu {

SimulatedMachine::SimulatedMachine()
    : state_file_(strfmt("{}gpuherd-cards-{}", testing::TempDir(), ::getpid())) {
  ::setenv("GPUHERD_SIM_STATE", state_file_.c_str(), 1);
  ::setenv("LD_LIBRARY_PATH", SIM_FOLDER, 1);
}

SimulatedMachine::~SimulatedMachine() {
  std::error_code ignored;
  for (const char* suffix : {"", ".dev"}) std::filesystem::remove_all(state_file_ + suffix, ignored);
}

std::string SimulatedMachine::run(const std::string& words) {
  std::FILE* command = ::popen(strfmt("{} {}", shell_quote(SIM_COMMAND), words).c_str(), "re");
  std::string output = *read_all(::fileno(command), 1 << 20);
  EXPECT_EQ(::pclose(command), 0) << words;
  return output;
}

long SimulatedMachine::nvml_calls() { return parse_json(run("show"))->at("nvml_calls"); }

std::string SimulatedMachine::library(const std::string& name) { return strfmt("{}/{}", SIM_FOLDER, name); }

}  // namespace gpuherd::gpu
