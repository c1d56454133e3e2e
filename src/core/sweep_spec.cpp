#include "core/sweep_spec.hpp"

#include <functional>

#include "base/text.hpp"

namespace gpuherd::core {
namespace {

/// Such as "maximize acc and minimize latency".
std::string objectives_text(const SweepSpec& spec) {
  if (spec.metric.name.empty()) return "optimise nothing";
  std::vector<std::string> objectives;
  const auto add = [&](const MetricSpec& metric) {
    objectives.push_back((metric.goal == Goal::maximize ? "maximize " : "minimize ") +
                         printable(metric.name));
  };
  add(spec.metric);
  for (const MetricSpec& metric : spec.criteria.objectives) add(metric);
  return listed(objectives);
}

std::vector<std::string> constraint_texts(const SweepSpec& spec) {
  std::vector<std::string> texts;
  for (const Constraint& constraint : spec.criteria.constraints) texts.push_back(to_string(constraint));
  return texts;
}

}  // namespace

Result<SweepSpec> with_space_of(SweepSpec spec, const SweepSpec& edited) {
  if (spec.dialect != edited.dialect) {
    return bad_input("the sweep was started from {}; give an edited copy of that",
                     spec.dialect == Dialect::nni ? "an NNI config" : "a native file");
  }
  if (spec.searches_natively() != edited.searches_natively())
    return bad_input(
        "the file names another kind of tuner than the sweep has; give an edited copy of its own");
  spec.search.space = edited.search.space;
  spec.search.first = edited.search.first;
  spec.flags = edited.flags;
  if (spec.tuner && edited.tuner) spec.tuner->space = edited.tuner->space;
  GPUHERD_TRY(search::check_config(spec.search));
  return spec;
}

std::vector<std::string> other_differences(const SweepSpec& spec, const SweepSpec& edited) {
  std::vector<std::string> names;
  const auto compare = [&](const char* name, const auto& part) {
    if (std::invoke(part, spec) != std::invoke(part, edited)) names.emplace_back(name);
  };
  compare("command", &SweepSpec::command);
  compare("method", [](const SweepSpec& it) { return it.search.method; });
  compare("metric", objectives_text);
  compare("metric.file", [](const SweepSpec& it) { return it.metric.file; });
  compare("target", &SweepSpec::target);
  compare("constraints", constraint_texts);
  compare("early stopping", &SweepSpec::stopping);
  compare("repeats", [](const SweepSpec& it) { return it.search.repeats; });
  compare("time limit", &SweepSpec::max_duration);
  compare("budget of trials", &SweepSpec::trials);
  compare("concurrency", &SweepSpec::concurrency);
  return names;
}

Status check_warm_start(const SweepSpec& spec, const SweepSpec& earlier) {
  if (objectives_text(spec) == objectives_text(earlier)) return {};
  return bad_input("cannot start from sweep {}: that was to {}, and this one is to {}", *spec.warm_start,
                   objectives_text(earlier), objectives_text(spec));
}

}  // namespace gpuherd::core
