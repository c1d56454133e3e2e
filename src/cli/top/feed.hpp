#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "api/client.hpp"
#include "cli/top/keys.hpp"

namespace gpuherd::cli::top {

Result<Snapshot> fetch_snapshot(const api::Client& client);

/// Talks to the daemon on threads of its own, so that no key waits for it. It asks for a snapshot each second
/// and after each request, and never starts a daemon.
class Feed {
 public:
  struct News {
    std::optional<Result<Snapshot>> snapshot;  ///< Only the latest.
    std::optional<Notice> answer;              ///< To the latest request.
  };

  static Result<Feed> open(const Home& home);
  Feed(Feed&&) = default;
  /// Does not wait for its threads, which a stuck daemon could hold for a minute.
  ~Feed();

  /// Readable when there is news.
  [[nodiscard]] int fd() const;
  News take();
  void send(Request request);

 private:
  struct Shared;
  explicit Feed(std::shared_ptr<Shared> shared) : shared_(std::move(shared)) {}

  std::shared_ptr<Shared> shared_;
};

}  // namespace gpuherd::cli::top
