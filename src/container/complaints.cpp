#include "container/complaints.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/text.hpp"

namespace gpuherd::container {
namespace {

constexpr std::size_t max_complaint_bytes = 500;

bool has_any(std::string_view text, std::initializer_list<std::string_view> phrases) {
  return std::ranges::any_of(phrases, [&](auto it) { return text.find(it) != std::string_view::npos; });
}

/// Both engines sign off by pointing at their help.
std::string_view last_word_in(std::string_view output) {
  std::string_view last;
  for (const std::string_view untrimmed : split(output, '\n')) {
    const std::string_view line = trim(untrimmed);
    if (!line.empty() && !has_any(line, {" --help'", "Usage:", "error waiting for container"})) last = line;
  }
  return last;
}

}  // namespace

std::string engine_complaint(std::string_view output) {
  std::string_view line = last_word_in(output);
  for (const std::string_view prefix : {"docker: ", "Error: ", "Error response from daemon: "}) {
    if (line.starts_with(prefix)) line.remove_prefix(prefix.size());
  }
  if (line.ends_with('.')) line.remove_suffix(1);
  std::string complaint = line.empty() ? "it gave no reason" : clipped(printable(line), max_complaint_bytes);
  if (has_any(line, {"unresolvable CDI devices"}))
    complaint += "; describe the cards with `nvidia-ctk cdi generate`, in a version that this Podman reads";
  if (has_any(line, {"could not select device driver"})) complaint += "; install NVIDIA's container toolkit";
  return complaint;
}

std::optional<std::string> init_complaint(std::string_view output) {
  const std::string_view line = last_word_in(output);
  const bool from_tini = line.starts_with("[FATAL tini (") && has_any(line, {")] exec "});
  const bool from_catatonit = line.starts_with("ERROR (catatonit:") && has_any(line, {"failed to exec"});
  if (!from_tini && !from_catatonit) return std::nullopt;
  return printable(trim(line.substr(line.rfind(':') + 1)));
}

bool tells_of_absence(std::string_view complaint) {
  return has_any(lowercase(complaint),
                 {"no such", "not found", "not known", "not exist", "manifest unknown"});
}

}  // namespace gpuherd::container
