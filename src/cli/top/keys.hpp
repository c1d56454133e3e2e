#pragma once

#include <string>
#include <variant>

#include "cli/top/state.hpp"

namespace gpuherd::cli::top {

/// A character stands for itself.
enum Key : int { up = -1, down = -2, page_up = -3, page_down = -4, home = -5, end = -6, escape = 0x1b };

/// A change to ask of the daemon.
struct Request {
  std::string route;
  std::string body;
  std::string success;  ///< What to say if it is granted,
  std::string nothing;  ///< and if that changed nothing.
};

struct Quit {};

using Reaction = std::variant<std::monostate, Request, Quit>;

Reaction press(State& state, Key key);

/// What each key does, as rows of the keys and their meaning.
std::vector<std::pair<std::string_view, std::string_view>> key_help();

}  // namespace gpuherd::cli::top
