#pragma once

#include <cstdint>
#include <map>
#include <string>

#include "base/json_fwd.hpp"

namespace gpuherd::api {

/// Turns one overview after another into the frames of `GET /v1/live`.
class Frames {
 public:
  struct Pair {
    std::string whole;    ///< Empty unless it was asked for.
    std::string changes;  ///< For those who have the previous overview.
  };

  Pair next(Json overview, bool with_whole);

 private:
  std::map<std::string, std::int64_t> digests_;  ///< Of each job and sweep, by its id as JSON.
};

}  // namespace gpuherd::api
