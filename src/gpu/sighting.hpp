#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/bytes.hpp"

// What the driver's two libraries show to one process. A probe is a process that only finds this out,
// with the environment and behind the fence that a job would have.

namespace gpuherd::gpu {

/// A probe is this binary, run with one of these as its argument.
namespace probe_role {
constexpr std::string_view prefix = "--role=probe-";
constexpr std::string_view look = "--role=probe-look";        ///< Lists the cards, and opens none.
constexpr std::string_view context = "--role=probe-context";  ///< Also makes a context on CUDA's first.
constexpr std::string_view memory = "--role=probe-memory";    ///< Also asks for the two sizes below.
}  // namespace probe_role

constexpr Bytes small_allocation = 2_MiB;
/// More than any context takes, so that a limit of this size leaves room for the small one.
constexpr Bytes large_allocation = 4_GiB;

/// A probe ends itself at this age, in case nobody is left to end it.
constexpr unsigned probe_lifetime_seconds = 60;

struct Sighting {
  struct Card {
    std::string uuid;               ///< Empty for one that is counted and does not answer.
    std::optional<unsigned> minor;  ///< The N of its node, `nvidiaN`.

    bool operator==(const Card&) const = default;
  };

  std::string node_folder = "/dev";
  std::vector<Card> nvml_cards;  ///< By index.
  std::string nvml_failure;
  std::vector<std::string> cuda_uuids;  ///< By CUDA's number.
  std::string cuda_failure;             ///< The step at which it gave up, if it did.
  bool large_allocation_refused = false;

  bool operator==(const Sighting&) const = default;
};

/// One line.
std::string encode_sighting(const Sighting& sighting);

/// Finds that line in a probe's output, to which preloaded libraries may have added their own.
std::optional<Sighting> find_sighting(std::string_view output);

/// The probe's main. It writes its sighting to standard output.
int run_probe(std::string_view role);

}  // namespace gpuherd::gpu
