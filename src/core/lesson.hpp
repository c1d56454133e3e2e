#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "base/bytes.hpp"
#include "base/time.hpp"
#include "core/ids.hpp"

// What `--vram auto` learns and the store keeps.

namespace gpuherd::core {

/// Stands for a folder and a command. Its jobs learn from each other.
enum class FamilyId : std::int64_t {};

/// Stands for the jobs of a family whose parameters differ only in real numbers, such as a learning rate.
/// They are taken to load a card alike.
enum class Breed : std::int64_t {};

/// What one run took.
struct Footprint {
  std::string params;
  std::optional<SweepId> sweep;
  std::string card_model;
  Bytes vram;
  bool fell_short = false;  ///< It needed more than `vram`, and nothing else here is known.
  std::optional<Bytes> ram;
  double cores = 0;
  std::optional<int> load;  ///< Its card's mean utilisation while it had that to itself.
  int milestones = 0;
  Duration lead{};      ///< From its start to its first milestone.
  Duration interval{};  ///< The mean time from one to the next.

  bool operator==(const Footprint&) const = default;
};

/// How fast some jobs ran side by side on one card.
struct Pairing {
  std::vector<FamilyId> families;  ///< One for each job, sorted. So are the breeds.
  std::vector<Breed> breeds;
  double speed = 0;  ///< The sum of their rates, each over its rate alone.
  bool paid = false;

  bool operator==(const Pairing&) const = default;
};

using Lesson = std::variant<Footprint, Pairing>;

}  // namespace gpuherd::core
