#include "keeper/warning.hpp"

#include <algorithm>
#include <csignal>

namespace gpuherd::keeper {

std::vector<Process> listeners_among(std::span<const Process> processes, int signal) {
  // Some programs catch every signal: bash with an EXIT trap, in order to clean up and die, and a container
  // engine's client, in order to pass it on. They are known by one that nobody has a use for.
  const auto catches_all = [](const Process& it) { return it.catches(SIGVTALRM); };
  const auto listens = [&](const Process& it) { return it.catches(signal) && !catches_all(it); };
  // A data loader's worker is a fork of the trainer, and would save its own stale copy of the model.
  const auto has_inherited = [&](const Process& it) {
    const auto parent = std::ranges::find(processes, it.parent, &Process::pid);
    return it.only_forked && parent != processes.end() && listens(*parent);
  };
  const auto has_catching_child = [&](const Process& it) {
    return std::ranges::any_of(
        processes, [&](const Process& child) { return child.parent == it.pid && child.catches(signal); });
  };

  const bool any_listens = std::ranges::any_of(processes, listens);
  std::vector<Process> chosen;
  for (const Process& it : processes) {
    if (any_listens ? listens(it) && !has_inherited(it) : it.catches(signal) && !has_catching_child(it))
      chosen.push_back(it);
  }
  return chosen;
}

bool send_warning(const Census& census, int signal) {
  const Result<std::vector<Process>> processes = census();
  if (!processes) return false;
  const std::vector<Process> listeners = listeners_among(*processes, signal);
  for (const Process& listener : listeners) send_signals(listener, {signal});
  return !listeners.empty();
}

}  // namespace gpuherd::keeper
