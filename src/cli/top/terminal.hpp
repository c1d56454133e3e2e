#pragma once

#include <memory>
#include <optional>

#include "base/result.hpp"
#include "cli/top/keys.hpp"
#include "cli/top/panes.hpp"

struct screen;

namespace gpuherd::cli::top {

/// Has the whole of the terminal on standard input and output, and gives it back as it was: at its own end,
/// and for as long as Ctrl-Z suspends the process. It sets the locale and a variable, so open it before any
/// thread starts.
class Terminal {
 public:
  static Result<Terminal> open(bool colour);

  /// As it is now.
  Size size();
  void show(const Lines& lines) const;
  /// A key that has been pressed, without waiting for one.
  std::optional<Key> take_key();

 private:
  struct Close {
    void operator()(screen* opened) const;
  };

  Terminal(screen* opened, bool colour, bool unicode) : screen_(opened), colour_(colour), unicode_(unicode) {}

  std::unique_ptr<screen, Close> screen_;
  bool colour_;
  bool unicode_;
};

}  // namespace gpuherd::cli::top
