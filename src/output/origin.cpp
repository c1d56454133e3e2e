#include "output/origin.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.hpp"
#include "output/syntax.hpp"

namespace gpuherd::output {
namespace {

constexpr auto split_names = std::to_array<std::pair<std::string_view, Split>>({
    {"train", Split::training},
    {"training", Split::training},
    {"test", Split::test},
    {"val", Split::validation},
    {"valid", Split::validation},
    {"validation", Split::validation},
    {"eval", Split::validation},
    {"evaluation", Split::validation},
    {"dev", Split::validation},
});

struct SplitWord {
  Split split;
  std::string_view word;
};

/// The last such word of `name`.
std::optional<SplitWord> find_split(std::string_view name) {
  std::optional<SplitWord> found;
  while (!name.empty()) {
    const std::string_view word = name.substr(0, name.find_first_of("_-./ "));
    const std::string lower = lowercase(word);
    for (const auto& [spelling, split] : split_names) {
      if (lower == spelling) found = {split, word};
    }
    name.remove_prefix(std::min(word.size() + 1, name.size()));
  }
  return found;
}

std::string_view last_name(std::string_view path) { return path.substr(path.rfind('/') + 1); }

}  // namespace

std::optional<FileFormat> format_by_name(std::string_view path) {
  const std::string name = lowercase(last_name(path));
  if (name.ends_with(".csv") || name.ends_with(".tsv")) return FileFormat::csv;
  if (name.ends_with(".jsonl") || name.ends_with(".ndjson") || name.ends_with(".json"))
    return FileFormat::json;
  if (contains(name, "tfevents")) return FileFormat::events;
  return std::nullopt;
}

Origin origin_of(std::string_view path) {
  const std::string_view name = last_name(path);
  const std::string_view folder = path.substr(0, path.size() - std::min(name.size() + 1, path.size()));
  // An event file is named for the time and the host, which say nothing of its numbers.
  const bool events = format_by_name(path) == FileFormat::events;
  const std::string_view stem = name.substr(0, events ? 0 : name.rfind('.'));
  for (const std::string_view label : {stem, last_name(folder)}) {
    const std::optional<SplitWord> found = find_split(label);
    if (!found) continue;
    std::string family(events ? folder : path);
    family.erase(static_cast<std::size_t>(found->word.data() - path.data()), found->word.size());
    return {std::string(label), found->split, std::move(family)};
  }
  return {.label = std::string(last_name(folder))};
}

bool names_a_split(std::string_view name) { return find_split(name).has_value(); }

}  // namespace gpuherd::output
