#pragma once

#include <poll.h>

#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace gpuherd::keeper {

/// Carries one stream of a job's output to the log and to a descriptor of the caller's. It reads only
/// when it has nothing to deliver, so a slow reader holds back the job, but never the keeper.
class Relay {
 public:
  /// `source` is a pipe or a pty's master, and does not block. `sink` may, and its flags are left alone.
  Relay(Fd source, Fd sink, int log);

  /// What it waits for. The descriptor is -1 if that is nothing.
  [[nodiscard]] pollfd interest() const;

  /// Acts on `interest` being met. Returns the `errno` of a failure that the caller should hear of, or 0.
  int pump();

  /// Logs the rest of the source at once, for delivery later. No writer is left.
  void collect_rest();

  /// Delivers nothing more, and goes on logging.
  void drop_sink();

  [[nodiscard]] bool delivered() const { return undelivered_.empty(); }

 private:
  std::size_t collect();
  void log(std::string_view bytes) const;
  void accept_from_pty(std::string_view bytes);
  int deliver();

  Fd source_;
  Fd sink_;
  int log_;
  bool from_pty_;
  std::string undelivered_;
  bool log_owes_return_ = false;
};

}  // namespace gpuherd::keeper
