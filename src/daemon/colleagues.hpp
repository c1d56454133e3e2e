#pragma once

namespace gpuherd::daemon {

/// The daemon's dealings with the other parties of the ledger.
class Colleagues {};

}  // namespace gpuherd::daemon
