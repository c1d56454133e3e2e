#pragma once

namespace gpuherd::core {

class Dispatch {};

}  // namespace gpuherd::core
