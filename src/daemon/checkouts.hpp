#pragma once

namespace gpuherd::daemon {

class Checkouts {};

}  // namespace gpuherd::daemon
