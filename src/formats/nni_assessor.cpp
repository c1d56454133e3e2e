#include "formats/nni_assessor.hpp"

#include <array>

#include "formats/keys.hpp"

namespace gpuherd::formats {
namespace {

constexpr std::string_view supported_assessors = "use Medianstop or Curvefitting";

search::MedianStop read_median_args(Keys& keys) {
  search::MedianStop rule{.min_iter = 0, .counts_reports = true, .min_trials = 1};
  if (const auto start = keys.take("start_step")) rule.min_iter = start->count(0).value_or(0);
  return rule;
}

search::CurveFit read_curve_args(const Field& arguments, Keys& keys) {
  search::CurveFit rule{.min_iter = 6, .max_iter = 20, .threshold = 0.95, .gap = 1};
  if (const auto epochs = keys.take("epoch_num")) rule.max_iter = epochs->count(0).value_or(rule.max_iter);
  if (const auto start = keys.take("start_step")) rule.min_iter = start->count(0).value_or(0);
  if (const auto gap = keys.take("gap")) rule.gap = gap->count().value_or(1);
  if (const auto threshold = keys.take("threshold")) {
    rule.threshold = threshold->number().value_or(0);
    if (rule.threshold < 0)
      threshold->fault("it is a share of the best result; give 0 or more, such as 0.95");
  }
  if (rule.min_iter >= rule.max_iter)
    arguments.warn("start_step, {}, is not below epoch_num; no trial is stopped", rule.min_iter);
  return rule;
}

void read_class_args(std::string_view name, const Field& arguments, SweepFile& file) {
  constexpr std::array<std::string_view, 2> goals{"minimize", "maximize"};
  Keys keys(arguments);
  core::SweepSpec& spec = file.spec;
  core::MetricSpec& followed = spec.criteria.followed.emplace(spec.metric);
  const std::optional<Field> mode = keys.take("optimize_mode");
  followed.goal = mode && mode->one_of(goals) == "minimize" ? core::Goal::minimize : core::Goal::maximize;
  // That is right only where intermediate results are another quantity than the final one.
  if (followed.goal != spec.metric.goal) {
    const bool higher = followed.goal == core::Goal::maximize;
    mode.value_or(arguments).warn(
        "the assessor prefers {} results and the tuner {} ones, as in NNI; if that is not meant, give both "
        "one "
        "optimize_mode",
        higher ? "higher" : "lower", higher ? "lower" : "higher");
  }
  spec.stopping = name == "Medianstop" ? search::StoppingRule{read_median_args(keys)}
                                       : search::StoppingRule{read_curve_args(arguments, keys)};
  keys.finish();
}

}  // namespace

void read_nni_assessor(const Field& field, SweepFile& file) {
  constexpr std::array<std::string_view, 2> assessors{"Medianstop", "Curvefitting"};
  const search::Method method = file.spec.search.method;
  if (method == search::Method::hyperband || method == search::Method::bohb) {
    field.warn("Hyperband and BOHB choose their own budgets; the assessor is ignored, as in NNI");
    return;
  }

  Keys keys(field);
  keys.ignore({"codeDirectory", "codeDir", "classFileName", "gpuIndices"});
  std::optional<Field> name = keys.take("builtinAssessorName");
  const std::optional<Field> custom = keys.take("className");
  if (const auto plain = name || custom ? keys.take("name") : keys.require("name", supported_assessors))
    name = plain;
  if (custom)
    custom->fault("the custom assessor {} is not supported yet; {}", custom->node().text,
                  supported_assessors);

  const Node none{.shape = Node::Shape::mapping};
  const Field arguments = keys.take("classArgs").value_or(Field(none, field.place(), field.report()));
  if (const auto known = name && !custom ? name->one_of(assessors) : std::nullopt)
    read_class_args(*known, arguments, file);
  keys.finish();
}

}  // namespace gpuherd::formats
