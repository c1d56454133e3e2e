#include "base/signals.hpp"

#include <array>
#include <csignal>

#include "base/format.hpp"
#include "base/text.hpp"

namespace gpuherd {
namespace {

constexpr auto names = std::to_array<std::pair<int, std::string_view>>({
    {SIGHUP, "SIGHUP"},
    {SIGINT, "SIGINT"},
    {SIGQUIT, "SIGQUIT"},
    {SIGILL, "SIGILL"},
    {SIGTRAP, "SIGTRAP"},
    {SIGABRT, "SIGABRT"},
    {SIGBUS, "SIGBUS"},
    {SIGFPE, "SIGFPE"},
    {SIGKILL, "SIGKILL"},
    {SIGUSR1, "SIGUSR1"},
    {SIGSEGV, "SIGSEGV"},
    {SIGUSR2, "SIGUSR2"},
    {SIGPIPE, "SIGPIPE"},
    {SIGALRM, "SIGALRM"},
    {SIGTERM, "SIGTERM"},
    {SIGURG, "SIGURG"},
    {SIGXCPU, "SIGXCPU"},
});

}  // namespace

std::string signal_name(int signal) {
  for (const auto& [number, name] : names) {
    if (number == signal) return std::string(name);
  }
  return strfmt("signal {}", signal);
}

std::optional<int> signal_named(std::string_view name) {
  const std::string wanted = lowercase(name);
  for (const auto& [number, known] : names) {
    if (lowercase(known) == wanted || lowercase(known) == "sig" + wanted) return number;
  }
  return std::nullopt;
}

}  // namespace gpuherd
