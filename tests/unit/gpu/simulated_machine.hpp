#pragma once

#include <string>

namespace gpuherd::gpu {

/// A simulated machine of its own, which this process and its children see through the environment.
class SimulatedMachine {
 public:
  SimulatedMachine();
  ~SimulatedMachine();
  SimulatedMachine(const SimulatedMachine&) = delete;
  SimulatedMachine& operator=(const SimulatedMachine&) = delete;

  /// Runs `gpuherd-sim WORDS`, and returns what it prints.
  static std::string run(const std::string& words);
  static long nvml_calls();

  /// The path of a file among the simulated libraries.
  static std::string library(const std::string& name = "libnvidia-ml.so.1");

 private:
  std::string state_file_;
};

}  // namespace gpuherd::gpu
