#include "formats/document.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <utility>

#include <yaml.h>

#include "base/files.hpp"
#include "base/text.hpp"
#include "formats/syntax_advice.hpp"

namespace gpuherd::formats {
namespace {

std::string_view text_of(const yaml_char_t* text) {
  return text == nullptr ? "" : reinterpret_cast<const char*>(text);
}

int line_of(const yaml_mark_t& mark) { return static_cast<int>(mark.line) + 1; }

std::string_view anchor_of(const yaml_event_t& start) {
  if (start.type == YAML_SCALAR_EVENT) return text_of(start.data.scalar.anchor);
  if (start.type == YAML_SEQUENCE_START_EVENT) return text_of(start.data.sequence_start.anchor);
  return text_of(start.data.mapping_start.anchor);
}

/// Builds nodes from libyaml's events. Its own loader has no limits, and shares what an alias repeats.
class Parser {
 public:
  Parser(std::string_view text, const std::string& source, Report& report)
      : text_(text), source_(source), report_(report) {
    GPUHERD_CHECK(yaml_parser_initialize(&parser_) == 1);
    yaml_parser_set_input_string(&parser_, reinterpret_cast<const unsigned char*>(text.data()), text.size());
  }
  ~Parser() {
    yaml_event_delete(&event_);
    yaml_parser_delete(&parser_);
  }
  Parser(const Parser&) = delete;
  Parser& operator=(const Parser&) = delete;

  /// The one document that is not empty.
  Result<Node> read_stream() {
    Node root{.line = 1};
    do {
      GPUHERD_TRY(advance());
      if (event_.type != YAML_DOCUMENT_START_EVENT) continue;
      GPUHERD_TRY(advance());
      Node document = GPUHERD_TRY(read_node(0));
      if (is_empty(document)) continue;
      line_ = document.line;
      if (!is_empty(root)) return bad_input("a second document starts here; remove the --- above it");
      root = std::move(document);
    } while (event_.type != YAML_STREAM_END_EVENT);
    return root;
  }

  /// Where reading stopped.
  [[nodiscard]] int line() const { return line_; }

 private:
  static bool is_empty(const Node& node) { return node.shape == Node::Shape::plain && node.text.empty(); }

  Status advance() {
    yaml_event_delete(&event_);
    if (yaml_parser_parse(&parser_, &event_) == 0) return syntax_error();
    line_ = line_of(event_.start_mark);
    return {};
  }

  Error syntax_error() {
    const char* problem = parser_.problem == nullptr ? "out of memory" : parser_.problem;
    if (parser_.error == YAML_READER_ERROR) {
      line_ = line_at(text_, parser_.problem_offset);
      return bad_input("this is not text ({}); save the file as plain UTF-8", problem);
    }
    line_ = line_of(parser_.problem_mark);
    const std::string context = parser_.context == nullptr ? ""
                                                           : strfmt(" {} from line {}", parser_.context,
                                                                    line_of(parser_.context_mark));
    return bad_input("not valid YAML or JSON: {}{}; {}", problem, context, syntax_mend(text_, line_));
  }

  /// Counts `node` itself against the limits.
  Status charge(const Node& node, std::size_t depth) {
    bytes_ += node.key.size() + node.text.size();
    if (depth > max_document_depth) {
      return bad_input("the file is nested more than {} deep; flatten it", max_document_depth);
    }
    if (++values_ > max_document_values || bytes_ > max_document_bytes) {
      return bad_input(
          "the file holds more than {} values or {} MiB, counting what its aliases repeat; list fewer",
          max_document_values, max_document_bytes >> 20);
    }
    return {};
  }

  Status charge_all(const Node& node, std::size_t depth) {
    GPUHERD_TRY(charge(node, depth));
    for (const Node& child : node.children) GPUHERD_TRY(charge_all(child, depth + 1));
    return {};
  }

  /// Reads the node that starts at the current event, and stops at its last event.
  Result<Node> read_node(std::size_t depth) {
    if (event_.type == YAML_ALIAS_EVENT) return read_alias(depth);
    const std::string anchor(anchor_of(event_));
    Node node = GPUHERD_TRY(event_.type == YAML_SCALAR_EVENT ? read_scalar(depth) : read_collection(depth));
    if (anchor.empty()) return node;
    GPUHERD_TRY(charge_all(node, depth));
    anchors_[anchor] = node;
    return node;
  }

  Result<Node> read_alias(std::size_t depth) {
    const std::string name(text_of(event_.data.alias.anchor));
    const auto anchor = anchors_.find(name);
    if (anchor == anchors_.end()) {
      return bad_input("*{0} names no anchor that ends above it; define &{0}, or put the text in quotes",
                       clipped(name, 40));
    }
    GPUHERD_TRY(charge_all(anchor->second, depth));
    Node copy = anchor->second;
    copy.line = line_;
    return copy;
  }

  static Error unknown_tag(std::string_view tag) {
    return bad_input("the tag {} is not supported; remove it", clipped(tag, 80));
  }

  Result<Node> read_scalar(std::size_t depth) {
    const auto& scalar = event_.data.scalar;
    const std::string_view tag = text_of(scalar.tag);
    Node node{.line = line_, .text{reinterpret_cast<const char*>(scalar.value), scalar.length}};
    if (tag == YAML_STR_TAG || (tag.empty() && scalar.style != YAML_PLAIN_SCALAR_STYLE)) {
      node.shape = Node::Shape::quoted;
    } else if (node.text.starts_with(no_break_space) || node.text.ends_with(no_break_space)) {
      return bad_input("there is a no-break space (U+00A0) here; replace it with a plain one");
    } else if (tag == YAML_FLOAT_TAG) {
      node.text += parse_integer(node.text) ? ".0" : "";
    } else if (!tag.empty() && tag != YAML_INT_TAG && tag != YAML_BOOL_TAG && tag != YAML_NULL_TAG) {
      return unknown_tag(tag);
    }
    GPUHERD_TRY(charge(node, depth));
    return node;
  }

  Result<Node> read_collection(std::size_t depth) {
    const bool is_list = event_.type == YAML_SEQUENCE_START_EVENT;
    const std::string_view tag =
        text_of(is_list ? event_.data.sequence_start.tag : event_.data.mapping_start.tag);
    if (!tag.empty() && tag != YAML_SEQ_TAG && tag != YAML_MAP_TAG) return unknown_tag(tag);
    Node node{.shape = is_list ? Node::Shape::list : Node::Shape::mapping, .line = line_};
    GPUHERD_TRY(charge(node, depth));
    for (;;) {
      GPUHERD_TRY(advance());
      if (event_.type == YAML_SEQUENCE_END_EVENT || event_.type == YAML_MAPPING_END_EVENT) break;
      node.children.push_back(GPUHERD_TRY(is_list ? read_node(depth + 1) : read_member(depth + 1)));
    }
    if (!is_list) node.children = GPUHERD_TRY(settle_members(std::move(node.children)));
    return node;
  }

  Result<Node> read_member(std::size_t depth) {
    Node key = GPUHERD_TRY(read_node(depth));
    if (key.shape == Node::Shape::list || key.shape == Node::Shape::mapping) {
      return bad_input("a key here is a list or a mapping; put it in quotes if it is text");
    }
    GPUHERD_TRY(advance());
    Node member = GPUHERD_TRY(read_node(depth));
    member.key = std::move(key.text);
    member.line = key.line;
    return member;
  }

  /// Reports repeated keys, and replaces `<<` with those of its keys that the mapping does not set itself.
  Result<std::vector<Node>> settle_members(std::vector<Node> written) {
    std::map<std::string, int> lines;
    std::vector<Node> merged;
    std::vector<Node> own;
    for (Node& member : written) {
      if (member.key == "<<") {
        merged.push_back(std::move(member));
      } else if (const auto [first, is_new] = lines.emplace(member.key, member.line); is_new) {
        own.push_back(std::move(member));
      } else {
        report_.fault({source_, member.line, member.key},
                      strfmt("this key is repeated from line {}; remove one of the two", first->second));
      }
    }
    std::vector<Node> members;
    for (Node& source : merged) GPUHERD_TRY(merge(source, lines, members));
    std::ranges::move(own, std::back_inserter(members));
    if (members.size() <= max_mapping_keys) return members;
    return bad_input("a mapping has more than {} keys; list fewer", max_mapping_keys);
  }

  Status merge(Node& source, std::map<std::string, int>& lines, std::vector<Node>& members) {
    if (source.shape != Node::Shape::list && source.shape != Node::Shape::mapping) {
      line_ = source.line;
      return bad_input("<< merges mappings only; give it an alias of one, as in <<: *defaults");
    }
    for (Node& child : source.children) {
      if (source.shape == Node::Shape::list) {
        GPUHERD_TRY(merge(child, lines, members));
      } else if (lines.emplace(child.key, child.line).second) {
        members.push_back(std::move(child));
      }
    }
    return {};
  }

  std::string_view text_;
  const std::string& source_;
  Report& report_;
  yaml_parser_t parser_{};
  yaml_event_t event_{};
  int line_ = 1;
  std::size_t values_ = 0;
  std::size_t bytes_ = 0;
  std::map<std::string, Node> anchors_;
};

}  // namespace

Result<std::string> read_document_text(const std::string& path) {
  const Fd file = GPUHERD_TRY(open_file(path, O_RDONLY | O_NONBLOCK | O_NOCTTY));
  struct stat facts{};
  if (::fstat(file.get(), &facts) != 0) return os_failure("cannot read {}", path);
  if (S_ISDIR(facts.st_mode)) return bad_input("{} is a folder, not a file", path);
  if (!S_ISREG(facts.st_mode)) return bad_input("{} is a pipe or a device, not a regular file", path);
  Result<std::string> text = read_all(file.get(), max_document_bytes);
  if (text) return text;
  if (text.error().system_code != EFBIG)
    return system_failure("cannot read " + path, text.error().system_code);
  return bad_input("{} is larger than the limit of {} MiB", path, max_document_bytes >> 20);
}

std::optional<Node> parse_document(std::string_view text, const std::string& source, Report& report) {
  if (const std::optional<int> line = find_json_comment(text)) {
    report.fault({source, *line}, "JSON has no // or /* */ comments; remove this one, or start it with #");
    return std::nullopt;
  }
  // JSON allows tabs before and after its outermost braces, where YAML does not.
  std::string padded(text);
  if (const std::string_view body = trim(text); body.starts_with('{')) {
    const auto start = padded.begin() + (body.data() - text.data());
    std::replace(padded.begin(), start, '\t', ' ');
    std::replace(start + std::ssize(body), padded.end(), '\t', ' ');
  }
  Parser parser(padded, source, report);
  Result<Node> root = parser.read_stream();
  if (root) return *std::move(root);
  report.fault({source, parser.line()}, root.error().message);
  return std::nullopt;
}

}  // namespace gpuherd::formats
