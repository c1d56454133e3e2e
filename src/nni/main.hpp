#pragma once

namespace gpuherd::nni {

/// The whole life of NNI's manager, given the arguments meant for Node.js. Returns the exit status.
int run_manager(int argc, char** argv);

}  // namespace gpuherd::nni
