#include "formats/sweep_flags.hpp"

#include <algorithm>
#include <set>

#include <re2/re2.h>

#include "base/text.hpp"
#include "formats/keys.hpp"
#include "formats/native/command.hpp"

namespace gpuherd::formats {
namespace {

using Shape = Node::Shape;

Node scalar(std::string_view key, std::string_view text, Shape shape = Shape::plain) {
  return {.shape = shape, .key = std::string(key), .text = std::string(trim(text))};
}

std::string typed(std::string_view flag, std::string_view value) {
  return strfmt("{} {}", flag, clipped(value, 60));
}

Node* find_key(Node& mapping, std::string_view key) {
  const auto found = std::ranges::find(mapping.children, folded_key(key),
                                       [](const Node& member) { return folded_key(member.key); });
  return found == mapping.children.end() ? nullptr : &*found;
}

void erase_key(Node& mapping, std::string_view key) {
  std::erase_if(mapping.children,
                [&](const Node& member) { return folded_key(member.key) == folded_key(key); });
}

void put(Node& mapping, Node member) {
  erase_key(mapping, member.key);
  mapping.children.push_back(std::move(member));
}

/// Text such as `../data` is not meant as a range, but `1..x` is a faulty one.
bool is_range(std::string_view text) {
  const std::size_t dots = text.find("..");
  if (dots == std::string_view::npos) return text.starts_with("log:");
  if (text.find_first_of("/\"'") != std::string_view::npos) return false;
  const std::string_view rest = text.substr(dots + 2);
  return text.starts_with("log:") || parse_real(trim(text.substr(0, dots))) ||
         parse_real(trim(rest.substr(0, rest.find(':'))));
}

/// A range as other tools write it: `lr=0.1:0.5`, `n=1-8` or `lr=uniform(0,1)`.
bool resembles_range(const std::string& parameter) {
  return RE2::FullMatch(parameter, R"([^=]*=([\d.]+(e-?\d+)?[-:][\d.]+(e-?\d+)?|\w+\(.*\)))") &&
         parameter.find("..") == std::string::npos;
}

/// `[log:]MIN..MAX[:STEP]`, as the keys of a parameter.
Result<std::vector<Node>> range_keys(std::string_view text) {
  const bool log = text.starts_with("log:");
  const std::vector<std::string_view> parts = split(text.substr(log ? 4 : 0), ':');
  const std::size_t dots = parts[0].find("..");
  if (dots == std::string_view::npos || parts.size() > 2 || parts[0].find("...") != std::string_view::npos) {
    return bad_input("this is not a range; write MIN..MAX, MIN..MAX:STEP or log:MIN..MAX");
  }
  std::vector<Node> keys{scalar("min", parts[0].substr(0, dots), Shape::quoted),
                         scalar("max", parts[0].substr(dots + 2), Shape::quoted)};
  const bool is_whole = parse_integer(keys[0].text) && parse_integer(keys[1].text);
  if (parts.size() == 2 || (log && is_whole))
    keys.push_back(scalar("step", parts.size() == 2 ? parts[1] : "1", Shape::quoted));
  if (log) keys.push_back(scalar("distribution", "log_uniform_values"));
  return keys;
}

void forget_lines(Node& node) {
  node.line = 0;
  for (Node& child : node.children) forget_lines(child);
}

/// Values between commas. With quotes or brackets, they are read as the inside of a YAML list.
Result<std::vector<Node>> listed_values(std::string_view text) {
  std::vector<Node> values;
  for (const std::string_view piece : split(text, ',')) values.push_back(scalar("", piece));
  if (std::ranges::any_of(values, [](const Node& value) { return value.text.find_first_of("\"'[{") == 0; })) {
    Report ignored;
    std::optional<Node> list = parse_document(strfmt("[{}]", text), "", ignored);
    if (ignored.fault_count() > 0 || !list || list->shape != Shape::list) {
      return bad_input("its quotes or brackets cannot be read; write the values as inside a YAML list");
    }
    forget_lines(*list);
    return std::move(list->children);
  }
  if (std::ranges::any_of(values, &std::string::empty, &Node::text)) {
    return bad_input("a value is empty; separate values by single commas, with no spaces");
  }
  return values;
}

Result<Node> parameter_from(std::string_view text) {
  const std::size_t equals = text.find('=');
  if (equals == std::string_view::npos) return bad_input("it has no values; write NAME=A,B or NAME=MIN..MAX");
  if (!is_utf8(text)) return bad_input("this is not UTF-8; retype it");
  Node parameter{
      .shape = Shape::mapping, .key = std::string(trim(text.substr(0, equals))), .flag = typed("-p", text)};
  if (parameter.key.starts_with('-')) return bad_input("the name starts with a dash; leave that out");
  const std::string_view values = trim(text.substr(equals + 1));
  if (is_range(values)) {
    parameter.children = GPUHERD_TRY(range_keys(values));
    return parameter;
  }
  Node list{.shape = Shape::list, .key = "values"};
  list.children = GPUHERD_TRY(listed_values(values));
  parameter.children.push_back(list.children.size() == 1 ? list.children[0] : list);
  if (list.children.size() == 1) parameter.children[0].key = "value";
  return parameter;
}

/// A parameter of the file gets the new values, and keeps its place, its conditions and its flag.
bool replace_values(Node& parameters, std::string_view path, const Node& parameter) {
  for (Node& known : parameters.children) {
    if (known.key == path) {
      Node replacement = parameter;
      replacement.key = known.key;
      for (const std::string_view key : {"when", "flag"}) {
        if (const Node* kept = find_key(known, key)) replacement.children.push_back(*kept);
      }
      known = std::move(replacement);
      return true;
    }
    Node* inner = path.starts_with(known.key + ".") ? find_key(known, "parameters") : nullptr;
    if (inner != nullptr && replace_values(*inner, path.substr(known.key.size() + 1), parameter)) return true;
  }
  return false;
}

void put_parameters(Node& document, std::span<const std::string> texts, Report& report) {
  if (find_key(document, "parameters") == nullptr)
    put(document, {.shape = Shape::mapping, .key = "parameters"});
  Node& parameters = *find_key(document, "parameters");
  if (parameters.shape == Shape::plain && parameters.text.empty()) parameters.shape = Shape::mapping;
  std::set<std::string> names;
  for (const std::string& text : texts) {
    const Result<Node> parameter = parameter_from(text);
    if (!parameter) {
      report.fault({typed("-p", text)}, parameter.error().message);
    } else if (!names.insert(parameter->key).second) {
      report.fault({parameter->flag}, "an earlier -p has this name too; list all its values in one");
    } else if (!replace_values(parameters, parameter->key, *parameter)) {
      parameters.children.push_back(*parameter);
    }
    if (parameter && resembles_range(text))
      report.warn({parameter->flag}, "this is taken as text; for a range, write MIN..MAX or log:MIN..MAX");
  }
}

/// `NAME`, `NAME:max` or `NAME:min`.
Node metric_from(std::string_view text, Report& report) {
  const std::size_t colon = text.rfind(':');
  Node metric{.shape = Shape::mapping,
              .children = {scalar("name", text.substr(0, colon), Shape::quoted)},
              .flag = typed("--metric", text)};
  if (colon != std::string_view::npos) {
    const std::string goal = lowercase(text.substr(colon + 1));
    metric.children.push_back(
        scalar("goal", goal == "max" || goal == "min" ? goal + "imize" : goal, Shape::quoted));
  } else if (lowercase(text).find("loss") == std::string::npos) {
    report.warn({metric.flag}, "lower is taken to be better; to be sure, add :min or :max");
  }
  return metric;
}

Node text_from(std::string_view key, std::string_view flag, std::string_view text) {
  Node node = scalar(key, text, Shape::quoted);
  node.flag = typed(flag, text);
  return node;
}

void put_metric_file(Node& document, const std::string& pattern, Report& report) {
  Node* metric = find_key(document, "metrics");
  if (metric == nullptr) metric = find_key(document, "metric");
  if (metric != nullptr && metric->shape == Shape::list && !metric->children.empty())
    metric = &metric->children.front();
  if (metric == nullptr || metric->shape != Shape::mapping)
    return report.fault({"--metric-file"},
                        "there is no metric to read from it; add --metric NAME:max or NAME:min");
  put(*metric, text_from("file", "--metric-file", pattern));
}

}  // namespace

void lay_flags_over(Node& document, const Overrides& flags, Report& report) {
  if (!flags.parameters.empty()) put_parameters(document, flags.parameters, report);
  if (flags.method) put(document, text_from("method", "--method", *flags.method));
  if (flags.early_terminate)
    put(document, text_from("early_terminate", "--early-terminate", *flags.early_terminate));
  if (!flags.metrics.empty()) {
    Node metrics{.shape = Shape::list, .key = "metrics", .flag = "--metric"};
    for (const std::string& text : flags.metrics) metrics.children.push_back(metric_from(text, report));
    erase_key(document, "metric");
    put(document, std::move(metrics));
  }
  if (flags.metric_file) put_metric_file(document, *flags.metric_file, report);
  if (!flags.constraints.empty()) {
    Node constraints{.shape = Shape::list, .key = "constraints", .flag = "--constraint"};
    for (const std::string& text : flags.constraints)
      constraints.children.push_back(text_from("", "--constraint", text));
    put(document, std::move(constraints));
  }
}

void put_command(Node& document, std::span<const std::string> words) {
  Node command{.shape = Shape::list, .key = "command", .flag = "the command"};
  for (const std::string& word : words) command.children.push_back({.shape = Shape::quoted, .text = word});
  if (std::ranges::none_of(words, passes_parameters)) command.children.push_back(scalar("", "${args}"));
  put(document, std::move(command));
}

}  // namespace gpuherd::formats
