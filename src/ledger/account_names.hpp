#pragma once

#include <sys/types.h>

#include <future>
#include <map>
#include <string>

namespace gpuherd::ledger {

/// Names accounts, though a look-up may be a request to a directory server that never answers.
class AccountNames {
 public:
  /// "ada", or "uid 1234" for one that has no name, or none yet. Only the first call for an account waits,
  /// and briefly.
  std::string of(uid_t account);

 private:
  std::map<uid_t, std::shared_future<std::string>> names_;
};

}  // namespace gpuherd::ledger
