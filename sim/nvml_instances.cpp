// The calls that find a card's MIG instances. A driver may lack them.

#include "nvml.hpp"

namespace gpuherd::sim::nvml {
namespace {

Code answer_for_instance(Handle handle, int Card::* id, unsigned* out) {
  return with_device(handle, [&](Machine&, Card& instance) {
    return is_instance(index_of(handle)) ? answer(out, instance.*id) : not_supported;
  });
}

}  // namespace

extern "C" {

Code nvmlDeviceGetMigMode(Handle handle, unsigned* current, unsigned* pending) {
  return with_card(handle, [&](Machine&, Card& card) {
    if (!card.mig) return not_supported;
    return answer(current, 1) == success ? answer(pending, 1) : invalid_argument;
  });
}

Code nvmlDeviceGetMaxMigDeviceCount(Handle handle, unsigned* count) {
  return with_card(handle, [&](Machine&, Card& card) {
    return answer(count, !card.mig ? 0 : card.garbage ? -1 : max_instances);
  });
}

Code nvmlDeviceGetMigDeviceHandleByIndex(Handle handle, unsigned number, Handle* out) {
  return with_card(handle, [&](Machine& machine, Card& card) {
    if (!card.mig) return not_supported;
    if (number >= max_instances) return invalid_argument;
    const int slot = instance_slot(index_of(handle), static_cast<int>(number));
    return machine.card_slots[slot].gpu_instance > 0 ? answer(out, handle_of(slot)) : not_found;
  });
}

Code nvmlDeviceIsMigDeviceHandle(Handle handle, unsigned* is_mig) {
  return with_device(handle, [&](Machine&, Card&) { return answer(is_mig, is_instance(index_of(handle))); });
}

Code nvmlDeviceGetDeviceHandleFromMigDeviceHandle(Handle handle, Handle* out) {
  return with_device(handle, [&](Machine&, Card&) {
    const int slot = index_of(handle);
    return is_instance(slot) ? answer(out, handle_of(card_of(slot))) : invalid_argument;
  });
}

Code nvmlDeviceGetGpuInstanceId(Handle handle, unsigned* id) {
  return answer_for_instance(handle, &Card::gpu_instance, id);
}

Code nvmlDeviceGetComputeInstanceId(Handle handle, unsigned* id) {
  return answer_for_instance(handle, &Card::compute_instance, id);
}

}  // extern "C"
}  // namespace gpuherd::sim::nvml
