#pragma once

#include <functional>
#include <set>
#include <string>

#include "api/client.hpp"
#include "base/json_fwd.hpp"

namespace gpuherd::cli {

/// Tells the user of a foreground job, on standard error and once each, of its findings, its notes and
/// the attempts that were crowded out.
class Herald {
 public:
  /// A `silent` one is for a caller who gets all that as JSON in the end.
  Herald(const Home& home, bool silent) : client_(home, api::Client::Start::never), silent_(silent) {}

  /// Says what is new in `job`.
  void announce(const Json& job);

  /// Calls `serve`, and meanwhile announces the job at `route` from a second thread, so that a slow daemon
  /// holds up none of the job's keys and signals. That thread takes no signal, and is gone on return.
  void follow_during(const std::string& route, const std::function<void()>& serve);

 private:
  api::Client client_;
  bool silent_;
  std::set<std::string> told_;
};

}  // namespace gpuherd::cli
