#pragma once

#include "api/views.hpp"
#include "keeper/spool.hpp"

namespace gpuherd::daemon {

/// They last as long as `spool`.
inline api::JobPaths paths_in(const keeper::Spool& spool) {
  return {.dir = [&spool](core::JobId id) { return spool.job_folder(number(id)); },
          .log = [&spool](core::JobId id, int attempt) { return spool.log({number(id), attempt}); }};
}

}  // namespace gpuherd::daemon
