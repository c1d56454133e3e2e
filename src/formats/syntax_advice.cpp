#include "formats/syntax_advice.hpp"

#include <algorithm>
#include <vector>

#include <re2/re2.h>

#include "base/text.hpp"

namespace gpuherd::formats {

int line_at(std::string_view text, std::size_t offset) {
  return 1 + static_cast<int>(std::ranges::count(text.substr(0, offset), '\n'));
}

std::optional<int> find_json_comment(std::string_view text) {
  static const RE2 opens_as_json(R"(\A(?:\xEF\xBB\xBF)?\s*(?:\{|/[/*]))", RE2::Latin1);
  // Strings, YAML's own comments and URLs are matched only to be passed over.
  static const RE2 token(R"re((?s)"(?:[^"\\]|\\.)*"?|'[^']*'?|#[^\n]*|\w://|(/[/*]))re", RE2::Latin1);
  re2::StringPiece rest(text.data(), text.size());
  if (!RE2::PartialMatch(rest, opens_as_json)) return std::nullopt;
  for (re2::StringPiece comment; RE2::FindAndConsume(&rest, token, &comment);) {
    if (!comment.empty()) return line_at(text, text.size() - rest.size());
  }
  return std::nullopt;
}

std::string_view syntax_mend(std::string_view text, int line) {
  const std::vector<std::string_view> lines = split(text, '\n');
  const std::string_view words = line >= 1 && line <= std::ssize(lines) ? lines[line - 1] : "";
  const auto holds = [&](std::string_view part) { return words.find(part) != std::string_view::npos; };
  if (words.substr(0, words.find_first_not_of(" \t")).find('\t') != std::string_view::npos &&
      !trim(text).starts_with('{')) {
    return "indent with spaces, not tabs";
  }
  if (holds("```")) return "remove the ``` lines, which belong to Markdown";
  if (text.find(no_break_space) != std::string_view::npos) {
    return "replace the file's no-break spaces (U+00A0) with plain ones";
  }
  if (holds("\\ud") || holds("\\uD")) return "write the character itself, not a pair of \\u escapes";
  if (holds("${") && holds("[")) return "inside [ ], put a macro in quotes, as in \"${args}\"";
  static const RE2 colon_in_plain_value(R"(\A\s*(?:- +)?[\w.-]+:\s+[^\s"'\[{|>#&!][^#]*:(?:\s|\z))",
                                        RE2::Latin1);
  if (RE2::PartialMatch(re2::StringPiece(words.data(), words.size()), colon_in_plain_value))
    return "a value with `: ` in it must be in single quotes as a whole, or on a line of its own after `|`";
  return "check the indentation, commas, quotes and brackets here and just above";
}

}  // namespace gpuherd::formats
