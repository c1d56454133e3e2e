// The C library's clocks and entropy, as the daemon's code finds them in this program.

#include <sys/resource.h>
#include <unistd.h>

#include <ctime>

#include "simulation/stage.hpp"

extern "C" {

int clock_gettime(clockid_t clock, timespec* time) noexcept {
  using namespace gpuherd;
  Duration now{};
  if (simulation::Stage::exists()) {
    const simulation::Agenda& agenda = simulation::agenda();
    now = clock == CLOCK_REALTIME ? agenda.wall().time_since_epoch() : agenda.now().time_since_epoch();
  }
  *time = {.tv_sec = now / 1s, .tv_nsec = now % 1s / 1ns};
  return 0;
}

int getentropy(void* buffer, std::size_t size) {
  for (auto* byte = static_cast<unsigned char*>(buffer); size > 0; --size)
    *byte++ = static_cast<unsigned char>(gpuherd::simulation::dice().bits());
  return 0;
}

/// A sideline lowers its thread's priority, which here is that of the whole program.
int setpriority(int /*which*/, id_t /*who*/, int /*priority*/) noexcept { return 0; }
}
