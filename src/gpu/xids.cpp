#include "gpu/xids.hpp"

#include <cstdint>
#include <string_view>

#include "base/format.hpp"

namespace gpuherd::gpu {
namespace {

using nvml::Code;

constexpr std::uint64_t xid_event = 0x8;
/// A card can raise Xids without end. The rest wait for the next sample.
constexpr int max_events_at_once = 256;

/// Nothing for an Xid that blames a program (13, 31, 43 and others), or only informs.
std::optional<std::string_view> device_fault(std::uint64_t xid) {
  switch (xid) {
    case 48: return "double-bit memory error";
    case 74: return "NVLink error";
    case 79: return "the GPU has fallen off the bus";
    case 95: return "uncontained memory error";
    case 119: return "the GPU's firmware timed out";
    case 120: return "the GPU's firmware failed";
    default: return std::nullopt;
  }
}

}  // namespace

XidListener::XidListener(const nvml::Api& api) : api_(api) {
  if (api_.create_events(&events_) != Code::success) events_ = nullptr;
}

XidListener::~XidListener() {
  if (events_ != nullptr) api_.free_events(events_);
}

void XidListener::listen_to(nvml::Handle card) {
  if (events_ != nullptr) api_.register_events(card, xid_event, events_);
}

std::map<nvml::Handle, std::string> XidListener::take_faults() {
  std::map<nvml::Handle, std::string> faults;
  for (int taken = 0; events_ != nullptr && taken < max_events_at_once; ++taken) {
    nvml::Event event{};
    if (api_.next_event(events_, &event, 0) != Code::success) break;
    if (const auto cause = device_fault(event.data); cause && event.type == xid_event) {
      faults[event.device] = strfmt("Xid {}: {}", event.data, *cause);
    }
  }
  return faults;
}

void Quarantine::admit(int card, std::string cause, Instant now) { cases_[card] = {std::move(cause), now}; }

std::optional<std::string> Quarantine::review(int card, bool answers, Instant now) {
  const auto found = cases_.find(card);
  if (found == cases_.end()) return std::nullopt;
  Case& held = found->second;
  if (!answers) held.quiet_since = now;
  if (now - held.quiet_since < xid_quiet_time) return held.cause;
  cases_.erase(found);
  return std::nullopt;
}

}  // namespace gpuherd::gpu
