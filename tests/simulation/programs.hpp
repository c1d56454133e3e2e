#pragma once

#include <array>
#include <string_view>

#include "base/bytes.hpp"
#include "base/time.hpp"

namespace gpuherd::simulation {

/// What a job's command does. It works in steps, and takes its memory over the first three.
struct Program {
  enum class Vice { none, missing, fails, no_result, fills_ram, leaves_child, ignores_sigterm };

  std::string_view name;
  int weight = 1;  ///< How often users run it.
  Bytes memory = 2_GiB;
  int steps = 4;
  Duration step = 400ms;
  int load = 100;
  double drag = 1.2;  ///< How much longer a step takes for each rival on its card, as a part of the step.
  Vice vice = Vice::none;
};

constexpr auto programs = std::to_array<Program>({
    {.name = "quick", .weight = 3, .steps = 1, .step = 10ms},
    {.name = "light", .weight = 5, .steps = 20, .step = 150ms, .load = 25, .drag = 0.1},
    {.name = "heavy", .weight = 4, .memory = 3_GiB, .steps = 32, .step = 100ms},
    {.name = "slow", .steps = 6, .step = 3s},
    {.name = "large", .weight = 3, .memory = 15_GiB},
    {.name = "larger", .memory = 20_GiB},
    {.name = "huge", .weight = 2, .memory = 40_GiB},
    {.name = "missing", .vice = Program::Vice::missing},
    {.name = "fails", .vice = Program::Vice::fails},
    {.name = "silent", .steps = 2, .vice = Program::Vice::no_result},
    {.name = "hog", .vice = Program::Vice::fills_ram},
    {.name = "forks", .vice = Program::Vice::leaves_child},
    {.name = "stubborn", .step = 2s, .vice = Program::Vice::ignores_sigterm},
});

}  // namespace gpuherd::simulation
