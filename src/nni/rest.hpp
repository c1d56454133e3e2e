#pragma once

#include "base/http.hpp"
#include "nni/experiment.hpp"

namespace gpuherd::nni {

/// The reply to a request on the manager's port, from a client of the owner's account. `leave` is called once
/// a request to stop has been answered.
HttpReply serve(Experiment& experiment, const HttpRequest& request, const Loop::Callback& leave);

}  // namespace gpuherd::nni
