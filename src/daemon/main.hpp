#pragma once

namespace gpuherd::daemon {

/// The main function of `gpuherd --role=daemon`. It detaches, and writes one line to `role_channel`: "ok"
/// once it listens, or else the exit status that its client should give and a sentence.
int run_daemon();

}  // namespace gpuherd::daemon
