#pragma once

#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "base/result.hpp"
#include "base/time.hpp"
#include "core/context.hpp"

// All in this folder blocks on git or on the disk, so none of it is for the daemon's loop.

namespace gpuherd::code {

/// The top of the checkout that holds `folder`, with links resolved. It starts no process.
std::optional<std::string> checkout_of(const std::string& folder);

/// Whether `folder` is the top of a checkout or of a submodule.
bool is_checkout(const std::string& folder);

/// `path` relative to `top`, which makes `top` itself empty. Nothing if it is spelled outside.
std::optional<std::string> relative_to(const std::string& top, const std::string& path);

/// The git that a job's submitter would run, with their settings. It takes no lock, and leaves no process.
class Git {
 public:
  /// All its runs together have `patience`, and end soon after a request to `stop`.
  Git(const core::Context& caller, Duration patience, std::stop_token stop);

  /// What it prints. Too much of that is an error with the code EFBIG.
  [[nodiscard]] Result<std::string> run(const std::string& folder, std::vector<std::string> arguments) const;

 private:
  [[nodiscard]] Result<std::string> collect(int output) const;

  std::string program_;  ///< Empty if there is none.
  std::vector<std::string> environment_;
  Duration patience_;
  Instant deadline_;
  std::stop_token stop_;
};

}  // namespace gpuherd::code
