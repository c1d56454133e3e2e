#include "container/arguments.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuherd::container {
namespace {

bool is_switched_on(Words arguments, std::string_view flag) {
  return std::ranges::any_of(arguments, [&](std::string_view word) {
    return word == flag || (word.starts_with(strfmt("{}=", flag)) && !word.ends_with("=false"));
  });
}

/// For a path, a name of CDI's, or the start of a `--volume`.
bool holds_cards(std::string_view text) {
  const std::string_view source = text.substr(0, text.find(':'));
  return source == "/dev" || source == "/dev/" || source.starts_with("/dev/nvidia") ||
         source.starts_with("nvidia.com/");
}

bool mounts_cards(std::string_view fields) {
  return std::ranges::any_of(split(fields, ','), [](std::string_view field) {
    return (field.starts_with("src=") || field.starts_with("source=")) &&
           holds_cards(field.substr(field.find('=') + 1));
  });
}

std::optional<std::string> exposing_argument(Words arguments, Words mounts) {
  if (is_switched_on(arguments, "--privileged")) return "--privileged";
  for (const std::string_view flag : {"--gpus", "--device-cgroup-rule"}) {
    if (!values_of(arguments, {flag}).empty()) return std::string(flag);
  }
  for (const std::string_view flag : {"--device", "--volume", "-v", "--mount"}) {
    for (const std::string_view value : values_of(arguments, {flag})) {
      if (holds_cards(value) || mounts_cards(value)) return strfmt("{} {}", flag, value);
    }
  }
  const auto mount = std::ranges::find_if(mounts, holds_cards);
  return mount == mounts.end() ? std::nullopt : std::optional("--mount " + *mount);
}

}  // namespace

Result<Mount> parse_mount(std::string_view text) {
  std::vector<std::string_view> parts = split(text, ':');
  const bool has_mode = parts.size() > 1 && (parts.back() == "ro" || parts.back() == "rw");
  const bool read_only = has_mode && parts.back() == "ro";
  if (has_mode) parts.pop_back();
  if (parts.empty() || parts.size() > 2 || parts[0].empty() || parts[0].starts_with("type=") ||
      (parts.size() == 2 && !parts[1].starts_with('/'))) {
    return bad_input("'{}' is not like /data, /data:ro or /data:/inside; --engine-arg takes any other mount",
                     printable(text));
  }
  if (parts[0].starts_with('~'))
    return bad_input("no shell has expanded the ~ in '{}'; give the whole path", printable(text));
  return Mount{std::string(parts[0]), parts.size() == 2 ? std::string(parts[1]) : "", read_only};
}

Status check_image(std::string_view image) {
  if (!image.starts_with('-') && image.find_first_of(" \t\n") == std::string_view::npos) return {};
  return bad_input("'{}' is not an image's name; the engine's own arguments go in --engine-arg",
                   printable(image));
}

Status check_arguments(Words arguments) {
  for (const std::string_view word : arguments) {
    const std::string_view flag = word.substr(0, word.find('='));
    const bool detaches =
        flag == "--detach" || (flag.starts_with('-') && flag.find('d') != std::string_view::npos &&
                               flag.find_first_not_of("dit", 1) == std::string_view::npos);
    if (detaches || flag == "--name" || flag == "--rm" || flag == "--restart" || flag == "--") {
      return bad_input("leave out {}: gpuherd names, follows and removes the container itself", flag);
    }
    if (flag.starts_with('-') && flag.find(' ') != std::string_view::npos)
      return bad_input("'{}' is several arguments; give each an --engine-arg of its own", printable(word));
  }
  if (!arguments.empty() && !arguments.front().starts_with('-'))
    return bad_input("'{}' is not a flag, such as --ipc=host", printable(arguments.front()));
  if (std::ranges::any_of(values_of(arguments, {"--ulimit"}),
                          [](auto it) { return it.starts_with("locks="); }))
    return bad_input("leave out --ulimit locks: gpuherd knows a job's processes by that limit");
  return {};
}

std::vector<std::string_view> values_of(Words arguments, std::initializer_list<std::string_view> spellings) {
  std::vector<std::string_view> values;
  for (std::size_t at = 0; at < arguments.size(); ++at) {
    for (const std::string_view flag : spellings) {
      if (!arguments[at].starts_with(flag)) continue;
      const std::string_view rest = std::string_view(arguments[at]).substr(flag.size());
      if (rest.empty()) {
        values.push_back(at + 1 < arguments.size() ? std::string_view(arguments[at + 1]) : rest);
      } else if (rest.starts_with('=')) {
        values.push_back(rest.substr(1));
      } else if (!flag.starts_with("--")) {
        values.push_back(rest);
      }
    }
  }
  return values;
}

std::optional<std::string_view> variable_in(Words arguments, std::string_view name) {
  std::optional<std::string_view> last;
  for (const std::string_view entry : values_of(arguments, {"--env", "-e"})) {
    if (entry.starts_with(strfmt("{}=", name))) last = entry.substr(name.size() + 1);
  }
  return last;
}

std::optional<std::string> exposure(Words arguments, Words mounts) {
  const std::optional<std::string> cause = exposing_argument(arguments, mounts);
  if (!cause) return std::nullopt;
  return strfmt(
      "With {}, the container can reach GPUs that it was not given. Only CUDA_VISIBLE_DEVICES, which lists "
      "the UUIDs of its own, keeps it off them.",
      printable(*cause));
}

}  // namespace gpuherd::container
