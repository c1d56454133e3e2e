#include "output/diagnostics.hpp"

#include "output/syntax.hpp"

namespace gpuherd::output {
namespace {

/// Python shows at most this many lines of one statement, with their carets.
constexpr int max_source_lines = 8;

bool is_warning(std::string_view line) { return contains(line, "Warning: ") && contains(line, ".py:"); }

/// Removes the last of `lines`.
std::string_view take_last(std::string_view& lines) {
  lines.remove_suffix(1);
  const std::string_view line = lines.substr(lines.rfind('\n') + 1);
  lines.remove_suffix(line.size());
  return without_rank(line);
}

bool shows_source(std::string_view line, std::string_view before) {
  for (int count = 0; count < max_source_lines && !before.empty() && line.starts_with("  "); ++count) {
    const bool in_statement = line.starts_with("    ");
    line = take_last(before);
    if (is_stack_frame(line) || (count == 0 && is_warning(line))) return true;
    if (!in_statement) break;
  }
  return false;
}

}  // namespace

std::string_view without_rank(std::string_view line) {
  if (!line.starts_with("[rank")) return line;
  const std::string_view rest = skip_while(line.substr(5), is_digit);
  return rest.starts_with("]: ") ? rest.substr(3) : line;
}

bool is_stack_frame(std::string_view line) {
  return skip_spaces(line).starts_with("File \"") && contains(line, "\", line ");
}

std::string_view leading_type(std::string_view line) {
  const std::string_view rest =
      skip_while(line, [](char c) { return is_alphanumeric(c) || c == '_' || c == '.'; });
  return rest.empty() || rest.front() == ':' ? line.substr(0, line.size() - rest.size()) : std::string_view();
}

bool is_exception_name(std::string_view type) {
  // A bare `Error: 0.3` is more often a metric.
  return (type.ends_with("Error") && type != "Error") || type.ends_with("Exception") ||
         type == "KeyboardInterrupt";
}

bool only_relays(std::string_view type) {
  return type.ends_with("ChildFailedError") || type.ends_with("CalledProcessError");
}

bool is_diagnostic(std::string_view line, std::string_view before) {
  line = without_rank(line);
  const std::string_view type = leading_type(line);
  // `MeanSquaredError: 0.3` is named like an exception, but has no message.
  const bool exception = is_exception_name(type) && !is_digit(peek(line, type.size() + 2));
  return line.starts_with("+ ") || exception || is_warning(line) || shows_source(line, before);
}

}  // namespace gpuherd::output
