#include "keeper/guards.hpp"

#include <vector>

#include "base/text.hpp"
#include "keeper/cap_library.hpp"
#include "keeper/environment.hpp"

namespace gpuherd::keeper {
namespace {

bool wants_cap(const Order& order) { return !order.cap_file.empty() && !order.cards.empty(); }

Result<Fence> fence_for(const Order& order, const std::optional<ProbeResult>& probed) {
  if (!probed && !order.cards_vacant && !order.cards.empty())
    return failure("the fence must first be tried on a card that nobody else holds");
  if (!probed) return failure("the probe that tries the fence could not run");
  if (!probed->fault.empty()) return failure("{}", probed->fault);

  std::vector<unsigned> kept;
  for (const auto& [index, uuid] : order.cards) {
    const auto minor = probed->minors.find(uuid);
    if (minor == probed->minors.end()) return failure("the driver names no device node for GPU {}", index);
    kept.push_back(minor->second);
  }
  return Fence::build(probed->node_folder, kept);
}

/// Behind a fence, both CUDA and NVML count only the cards that are left.
std::string renumbered(const Order& order) {
  std::vector<std::string> numbers;
  while (numbers.size() < order.cards.size()) numbers.push_back(std::to_string(numbers.size()));
  return join(numbers, ",");
}

}  // namespace

bool wants_guards(const Order& order) { return order.fence || wants_cap(order); }

void announce_guards(const Order& order, Prober& prober) {
  if (order.fence) prober.announce(Guard::fence);
  if (wants_cap(order)) prober.announce(Guard::cap);
}

Guards raise_guards(Order& order, const Spool& spool, Prober& prober) {
  Guards guards;
  if (order.fence) {
    if (Result<Fence> fence = fence_for(order, prober.ask(Guard::fence))) {
      guards.fence = *std::move(fence);
      Environment(order.environment).set("CUDA_VISIBLE_DEVICES", renumbered(order));
    } else {
      guards.note =
          strfmt("It ran without --fence: {}. See `gpuherd doctor`.", printable(fence.error().message));
    }
  }
  // Last, since what a job preloads is part of what each probe's result is filed under.
  const std::optional<ProbeResult> cap = wants_cap(order) ? prober.ask(Guard::cap) : std::nullopt;
  if (cap && cap->fault.empty()) {
    if (const Result<std::string> library = unpack_cap(spool.folder()))
      add_cap(order.environment, *library, order.cap_file);
  }
  return guards;
}

}  // namespace gpuherd::keeper
