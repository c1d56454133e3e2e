#include "daemon/housekeeper.hpp"

#include <malloc.h>

#include "store/worker.hpp"

namespace gpuherd::daemon {
namespace {

/// Longer than a watcher takes between two requests.
constexpr Duration quiet_time = 1500ms;

}  // namespace

void Housekeeper::note_work() {
  has_worked_ = next_look_.pending();
  if (!has_worked_) next_look_.after(quiet_time, [this] { look(); });
}

void Housekeeper::look() {
  if (has_worked_) return note_work();
  store_.read([](store::Store& store) { return store.release_memory(), Status(); },
              [](const Status&) { ::malloc_trim(0); });
}

}  // namespace gpuherd::daemon
