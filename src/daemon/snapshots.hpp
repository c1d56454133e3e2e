#pragma once

namespace gpuherd::daemon {

class Snapshots {};

}  // namespace gpuherd::daemon
