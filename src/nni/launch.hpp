#pragma once

#include <string>

namespace gpuherd::nni {

/// What NNI's launcher tells its manager.
struct Launch {
  enum class Action { create, resume, view };

  Action action = Action::create;
  std::string id;
  std::string folder;  ///< The experiment's own.
  int port = 0;
  std::string prefix;  ///< Of every path on the port: empty, or such as `/a/b`.
  std::string python;
  bool script_is_tuner = false;  ///< As in NAS.
  bool is_nni2 = false;
};

}  // namespace gpuherd::nni
