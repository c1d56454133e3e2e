#pragma once

#include "keeper/order.hpp"
#include "keeper/record.hpp"
#include "simulation/programs.hpp"
#include "simulation/stage.hpp"

namespace gpuherd::simulation {

/// The processes of one attempt, which hold their memory for as long as this exists. They obey the memory
/// cap, and keep its record.
class Training {
 public:
  /// How the main process ended.
  struct End {
    std::optional<int> code;
    std::optional<int> signal;
    std::string last_line;
    bool out_of_gpu_memory = false;
    bool killed_for_ram = false;
  };

  Training(const Program& program, const keeper::Order& order, std::string cap_file);
  Training(const Training&) = delete;
  Training& operator=(const Training&) = delete;
  ~Training();

  [[nodiscard]] const Program& program() const { return program_; }
  [[nodiscard]] int steps_done() const { return steps_done_; }
  [[nodiscard]] double loss() const { return loss_; }

  /// How long the next step will take, in the company that it has now.
  [[nodiscard]] Duration step_time() const;
  std::optional<End> step();
  void set_suspended(bool suspended) const;

 private:
  bool allocate(Bytes wanted);

  const Program& program_;
  Mark mark_;
  std::vector<int> cards_;
  std::string cap_file_;  ///< Empty if it runs without the cap.
  int pid_;
  Bytes need_;
  Bytes held_;
  int steps_done_ = 0;
  double loss_;
};

}  // namespace gpuherd::simulation
