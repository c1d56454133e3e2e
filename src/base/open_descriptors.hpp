#pragma once

#include <vector>

namespace gpuherd {

/// Every open descriptor from `first` up, and perhaps some numbers that are not open. It stands in for
/// `closefrom`, which came only with glibc 2.34.
std::vector<int> open_descriptors(int first);

}  // namespace gpuherd
