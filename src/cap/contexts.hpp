#pragma once

#include "cap/account.hpp"

namespace gpuherd::cap {

struct Context {
  Handle handle;
  Account account;
};

/// The calling thread's. Nothing if it has none, or none on a card that is capped. One that was made behind
/// the cap's back is charged now.
std::optional<Context> current_context();

/// Nothing if the stream is on no card that is capped.
std::optional<Device> device_of_stream(Handle stream);

}  // namespace gpuherd::cap
