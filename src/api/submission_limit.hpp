#pragma once

#include <cstddef>

namespace gpuherd::api {

/// The most commands in one `POST /v1/jobs`. A client checks it too, before it builds so large a request.
constexpr std::size_t max_jobs_at_once = 1'000'000;

}  // namespace gpuherd::api
