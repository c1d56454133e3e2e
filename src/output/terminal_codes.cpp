#include "output/terminal_codes.hpp"

#include <algorithm>
#include <cstddef>

#include "output/syntax.hpp"

namespace gpuherd::output {
namespace {

constexpr char escape = '\x1b';

/// Removes the sequence that `text` starts with. ECMA-48 gives the three forms.
std::string_view take_sequence(std::string_view& text) {
  std::string_view rest = text.substr(1);
  if (consume(rest, ']')) {  // A title or a link, up to a bell or the next escape.
    rest = skip_while(rest, [](char c) { return c != '\a' && c != escape; });
    consume(rest, '\a');
  } else {
    const char last_parameter = consume(rest, '[') ? '?' : '/';
    rest = skip_while(rest, [&](char c) { return c >= ' ' && c <= last_parameter; });
    if (peek(rest) >= '0' && peek(rest) <= '~') rest.remove_prefix(1);
  }
  const std::string_view sequence = text.substr(0, text.size() - rest.size());
  text = rest;
  return sequence;
}

bool goes_to_first_column(std::string_view sequence) {
  return sequence == "\x1b[G" || sequence == "\x1b[0G" || sequence == "\x1b[1G";
}

}  // namespace

std::string_view plain_text(std::string_view frame, std::string& buffer) {
  if (frame.find(escape) == std::string_view::npos && frame.find('\b') == std::string_view::npos)
    return frame;
  buffer.clear();
  std::size_t moved_back = 0;  // Text that the cursor has moved over stands until other text comes.
  while (!frame.empty()) {
    if (consume(frame, '\b')) {
      ++moved_back;
    } else if (frame.front() == escape) {
      if (goes_to_first_column(take_sequence(frame))) moved_back = buffer.size();
    } else {
      const std::string_view rest = skip_while(frame, [](char c) { return c != escape && c != '\b'; });
      buffer.resize(buffer.size() - std::min(moved_back, buffer.size()));
      // A word that starts where a colour ends is a new word, as when a line is printed against a bar.
      const bool new_word = moved_back == 0 && is_letter(frame.front());
      if (new_word && !buffer.empty() && is_alphanumeric(buffer.back())) buffer += ' ';
      buffer.append(frame.substr(0, frame.size() - rest.size()));
      moved_back = 0;
      frame = rest;
    }
  }
  return buffer;
}

}  // namespace gpuherd::output
