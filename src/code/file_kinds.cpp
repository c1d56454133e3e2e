#include "code/file_kinds.hpp"

#include <algorithm>
#include <initializer_list>

#include "base/text.hpp"

namespace gpuherd::code {
namespace {

using Words = std::initializer_list<std::string_view>;

bool is_among(std::string_view word, Words words) { return std::ranges::count(words, lowercase(word)) > 0; }

bool has_ending(std::string_view path, Words endings) {
  const std::size_t dot = path.rfind('.');
  return dot != std::string_view::npos && is_among(path.substr(dot + 1), endings);
}

}  // namespace

bool is_source(std::string_view path) {
  return has_ending(path, {"py", "pyx", "sh", "bash", "c",   "cc", "cpp",  "h",     "hpp", "cu", "cuh",
                           "rs", "go",  "jl", "r",    "lua", "pl", "java", "scala", "js",  "ts"});
}

bool is_settings(std::string_view path) {
  return has_ending(path, {"yaml", "yml", "toml", "ini", "cfg", "gin", "json", "jsonnet"});
}

bool is_output(std::string_view path) {
  if (is_source(path)) return false;
  if (has_ending(path,
                 {"log", "out", "err", "csv", "tsv", "jsonl", "pt",  "pth", "ckpt", "safetensors", "onnx",
                  "h5",  "npy", "npz", "pkl", "pyc", "db",    "png", "jpg", "svg",  "pdf"}))
    return true;
  // Settings have such names too, as Hydra's `conf/metrics/accuracy.yaml` does.
  std::vector<std::string_view> names = split(path, '/');
  if (is_settings(path) && !has_ending(path, {"json"})) names.resize(1);
  return std::ranges::any_of(names, [](std::string_view name) {
    return is_among(name.substr(0, name.find_first_of("._-")),
                    {"out", "output", "outputs", "result", "results", "log", "logs", "runs", "metrics",
                     "scores", "checkpoint", "checkpoints"});
  });
}

}  // namespace gpuherd::code
