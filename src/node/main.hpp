#pragma once

#include <string>

namespace gpuherd::node {

/// The main function of `gpuherd --role=node FOLDER`, which is all that a Slurm allocation runs: takes orders
/// from the mailbox at `folder` as its terms say, and runs each under a keeper. It needs no daemon.
///
/// It fails only for reasons of its own, which go to standard error. A job's failure is in its record.
int run_node(const std::string& folder);

}  // namespace gpuherd::node
