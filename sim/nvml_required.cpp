// The calls that gpuherd cannot do without. The minimal library has these alone.

#include <sys/prctl.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <mutex>
#include <thread>

#include "device_nodes.hpp"
#include "nvml.hpp"

namespace gpuherd::sim::nvml {
namespace {

struct Memory {
  std::uint64_t total, free, used;
};

std::mutex session_lock;
std::unique_ptr<StateFile> session;
std::unique_ptr<DeviceNodes> nodes;
int session_users = 0;

void suffer_faults(Driver& driver) {
  ++driver.nvml_calls;
  while (driver.hang) std::this_thread::sleep_for(std::chrono::milliseconds(10));
  if (driver.crash) {
    ::prctl(PR_SET_DUMPABLE, 0);  // No core file.
    std::signal(SIGSEGV, SIG_DFL);
    std::raise(SIGSEGV);
  }
}

}  // namespace

StateFile* enter() {
  if (session) suffer_faults(session->unlocked().driver);
  return session.get();
}

std::vector<int> reachable_cards(const Machine& machine) { return nodes->reachable(machine.card_count); }

Code check_card(Machine& machine, Handle handle) {
  if (index_of(handle) < 0 || index_of(handle) >= machine.card_count) return invalid_argument;
  const Card& card = machine.cards()[index_of(handle)];
  if (card.lost) return gpu_is_lost;
  return card.denied ? no_permission : success;
}

Code check_device(Machine& machine, Handle handle) {
  const int slot = index_of(handle);
  const Code code = check_card(machine, handle_of(card_of(slot)));
  const bool destroyed = code == success && is_instance(slot) && machine.card_slots[slot].gpu_instance == 0;
  return destroyed ? invalid_argument : code;
}

Code check_memory(const Card& card) {
  if (card.mig) return no_permission;
  return card.unified || card.unsupported.memory ? not_supported : success;
}

Code copy_text(std::string_view text, char* buffer, unsigned size) {
  if (buffer == nullptr) return invalid_argument;
  if (text.size() >= size) return insufficient_size;
  buffer[text.copy(buffer, size)] = '\0';
  return success;
}

extern "C" {

Code nvmlInit_v2() {
  const std::scoped_lock hold(session_lock);
  std::unique_ptr<StateFile> file = StateFile::open(std::getenv(state_variable));
  if (!file) return driver_not_loaded;
  Driver& driver = file->unlocked().driver;
  suffer_faults(driver);
  if (driver.init_error != success) return Code{driver.init_error};
  if (session_users++ > 0) return success;
  nodes = std::make_unique<DeviceNodes>(std::getenv(state_variable), Transaction(*file)->card_count);
  session = std::move(file);
  return success;
}

Code nvmlShutdown() {
  const std::scoped_lock hold(session_lock);
  if (enter() == nullptr) return uninitialized;
  if (--session_users > 0) return success;
  session.reset();
  nodes.reset();
  return success;
}

const char* nvmlErrorString(Code code) {
  switch (code) {
    case success: return "Success";
    case uninitialized: return "Uninitialized";
    case invalid_argument: return "Invalid Argument";
    case not_supported: return "Not Supported";
    case no_permission: return "Insufficient Permissions";
    case not_found: return "Not Found";
    case insufficient_size: return "Insufficient Size";
    case driver_not_loaded: return "Driver Not Loaded";
    case timeout: return "Timeout";
    case gpu_is_lost: return "GPU is lost";
    case operating_system: return "GPU access blocked by the operating system";
    case version_mismatch: return "Driver/library version mismatch";
    case argument_version_mismatch: return "Argument version mismatch";
  }
  return "Unknown Error";
}

Code nvmlDeviceGetCount_v2(unsigned* count) {
  return with_machine([&](Machine& machine) { return answer(count, reachable_cards(machine).size()); });
}

Code nvmlDeviceGetHandleByIndex_v2(unsigned index, Handle* out) {
  return with_machine([&](Machine& machine) {
    const std::vector<int> cards = reachable_cards(machine);
    if (index >= cards.size()) return invalid_argument;
    const Code code = check_card(machine, handle_of(cards[index]));
    return code == success ? answer(out, handle_of(cards[index])) : code;
  });
}

Code nvmlDeviceGetUUID(Handle handle, char* buffer, unsigned size) {
  return with_device(handle, [&](Machine&, Card& card) { return copy_text(card.uuid.view(), buffer, size); });
}

Code nvmlDeviceGetName(Handle handle, char* buffer, unsigned size) {
  return with_device(handle, [&](Machine&, Card& card) {
    const Code code = copy_text(card.name.view(), buffer, size);
    if (code == success && card.garbage) std::fill_n(buffer, size, '\xff');
    return code;
  });
}

Code nvmlDeviceGetMemoryInfo(Handle handle, Memory* memory) {
  return with_device(handle, [&](Machine& machine, Card& card) {
    if (const Code code = check_memory(card); code != success) return code;
    if (card.garbage) return answer(memory, Memory{not_available, not_available, not_available});
    const auto total = static_cast<std::uint64_t>(card.total_bytes);
    const auto free = static_cast<std::uint64_t>(machine.free_bytes(index_of(handle)));
    return answer(memory, Memory{total, free, total - free});
  });
}

}  // extern "C"
}  // namespace gpuherd::sim::nvml
