#include <set>

#include "search/additions.hpp"
#include "search/trial_run.hpp"

// What every method promises.

namespace gpuherd::search {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::SizeIs;
using testing::UnorderedElementsAre;

struct Variant {
  Method method;
  bool repeated = false;
};

void PrintTo(const Variant& variant, std::ostream* out) {
  for (const char letter : to_string(variant.method)) *out << (letter == '-' ? '_' : letter);
  *out << (variant.repeated ? "_repeated" : "");
}

Space nested() {
  return {{{"x", {Uniform{1e-3, 1, true}}},
           {"net", {Choice{{branch("flat"), branch("deep", {{"n", {Integers{1, 4}}}})}}}}}};
}

/// Twelve points.
Space table() { return {{{"x", {Integers{1, 4}}}, {"c", one_of({"0", "1", "2"})}}}; }

bool is_wide(std::string_view params) { return Json::parse(params)["x"] > 2; }

Feedback complete(const Json& params) {
  return Feedback::of(static_cast<double>(json_text(params).size() % 5));
}

class EveryMethod : public testing::TestWithParam<Variant> {
 protected:
  static Config config_for(const Space& space) {
    Config config{GetParam().method, 11, space};
    config.tpe.startup_trials = config.gp.startup_trials = fits_slowly() ? 7 : 3;
    config.evolution.population = config.pbt.population = 4;
    config.brackets = {"budget", 1, 4, 2};
    if (GetParam().repeated) config.repeats.seeds = {5, 7};
    // A batch has no space of its own kind, so it gets the first points of `space` as its list.
    if (config.method == Method::batch) {
      Choice list;
      for (const auto& params : proposals({Method::grid, 0, space}, 40)) {
        list.options.push_back({Constant{json_text(Json::parse(params))}});
      }
      list.options.push_back(list.options.front());
      config.space = {{{"list", {list}}}};
    }
    EXPECT_TRUE(check_config(config));
    return config;
  }

  /// Without optimisation a Gaussian process takes long, so it gets fewer trials.
  static bool fits_slowly() { return GetParam().method == Method::gp; }
  static int length() { return fits_slowly() ? 12 : 18; }

  static std::set<std::string> points_of(const TrialRun& run) {
    std::set<std::string> points;
    for (const Proposal& trial : run.trials)
      points.insert(without_members(trial.params, added_names(run.config)));
    return points;
  }

  static void expect_no_repeat(const TrialRun& run) {
    std::set<std::string> distinct;
    std::size_t new_points = 0;
    for (int number = 0; number < run.size(); ++number) {
      const Proposal& trial = run.trials[number];
      distinct.insert(trial.params);
      const bool promoted = trial.memo.find("from=") != std::string::npos;
      new_points += promoted || run.params(number).value("seed", 5) != 5 ? 0 : 1;
    }
    EXPECT_THAT(distinct, SizeIs(run.trials.size()));
    if (run.config.method != Method::pbt) {
      EXPECT_THAT(points_of(run), SizeIs(new_points));
    }
  }
};

/// PBT goes on training its members, so it never runs out of trials.
class EveryFiniteMethod : public EveryMethod {
 protected:
  static std::vector<std::string> all_values(const Domain& domain) {
    TrialRun run{config_for({{{"x", domain}}}), complete, 3};
    EXPECT_EQ(run.until(200), Answer(Exhausted{}));
    expect_no_repeat(run);
    std::vector<std::string> values;
    for (const std::string& point : points_of(run)) values.push_back(point.substr(5, point.size() - 6));
    return values;
  }
};

std::vector<Variant> variants(bool with_pbt) {
  std::vector<Variant> all{
      {Method::tpe},          {Method::random},     {Method::grid},      {Method::batch},     {Method::gp},
      {Method::quasi_random}, {Method::evolution},  {Method::anneal},    {Method::hyperband}, {Method::bohb},
      {Method::tpe, true},    {Method::grid, true}, {Method::bohb, true}};
  if (with_pbt) all.push_back({Method::pbt});
  return all;
}

INSTANTIATE_TEST_SUITE_P(Search, EveryMethod, testing::ValuesIn(variants(true)),
                         testing::PrintToStringParamName());
INSTANTIATE_TEST_SUITE_P(Search, EveryFiniteMethod, testing::ValuesIn(variants(false)),
                         testing::PrintToStringParamName());

TEST_P(EveryMethod, StaysInBoundsWithTheOrderOfKeysAndTheTypesOfValues) {
  TrialRun run{config_for(every_kind()), any_outcome, 2};
  run.until(length());
  ASSERT_EQ(run.size(), length());
  expect_no_repeat(run);
  std::vector<std::string> names = parameter_names({.space = every_kind()});
  for (const std::string& name : added_names(run.config)) names.push_back(name);
  for (int number = 0; number < run.size(); ++number) {
    SCOPED_TRACE(run.trials[number].params);
    const Json params = run.params(number);
    std::vector<std::string> keys;
    for (const auto& member : params.items()) keys.push_back(member.key());
    EXPECT_EQ(keys, names);
    EXPECT_TRUE(params["rate"] >= 1e-6 && params["rate"] <= 1e-1);
    EXPECT_TRUE(params["width"].is_number_integer() && params["width"].get<int>() % 16 == 0);
    EXPECT_THAT(json_text(params["drop"]), testing::AnyOf("0.0", "0.1", "0.2", "0.3", "0.4", "0.5"));
    EXPECT_TRUE(params["gain"].is_number_float() && params["gain"] >= 0);
    EXPECT_TRUE(params["layers"].is_number_integer() && params["layers"] >= -2 && params["layers"] <= 9);
    EXPECT_THAT(json_text(params["norm"]), testing::AnyOf("null", "[1,2.0]"));
    EXPECT_EQ(params["tag"], "a \"b\"");
    EXPECT_EQ(params["head"].contains("units"), params["head"]["_name"] == "dense");
  }
  EXPECT_TRUE(is_in_space(run.config, run.trials.back().params));
}

TEST_P(EveryMethod, GoesOnAfterARestartAtAnyMomentAsIfNothingHadHappened) {
  TrialRun run{config_for(nested()), any_outcome, 3};
  run.until_restarting(length());
  EXPECT_EQ(run.size(), length());
}

TEST_P(EveryMethod, RestartsExactlyUnderAVetoThatComesAndGoes) {
  const TrialRun* known = nullptr;
  TrialRun run{config_for(table()), any_outcome, 2,
               [&](std::string_view params) { return known->results.size() % 6 >= 2 && is_wide(params); }};
  known = &run;
  run.until_restarting(length());
  EXPECT_GE(run.size(), 6);
  expect_no_repeat(run);
}

TEST_P(EveryMethod, GoesByTheLastResultOfARetriedTrial) {
  TrialRun retried{config_for(nested())};
  TrialRun direct{config_for(nested())};
  for (int number = 0; number < length(); ++number) {
    ASSERT_EQ(retried.ask(), direct.ask());
    retried.end(number, number % 2 == 0 ? Feedback::of(-1e9) : Feedback{Feedback::Kind::failed});
    retried.end(number, any_outcome(retried.params(number)));
    direct.end_one();
  }
  // This result changes long after it was first used.
  retried.end(1, {Feedback::Kind::complete, {-1}, {0}});
  retried.until_restarting(length() + 1);
}

TEST_P(EveryMethod, TakesSeveralObjectives) {
  const Judge two = [](const Json& params) {
    Feedback feedback = any_outcome(params);
    if (!feedback.losses.empty()) feedback.losses.push_back(params["x"]);
    return feedback;
  };
  TrialRun run{config_for(nested()), two, 2};
  run.until(length() - 2);
  run.until_restarting(length());
  EXPECT_EQ(run.size(), length());
  expect_no_repeat(run);
}

TEST_P(EveryMethod, GivesAKnownTrialItsParametersAgain) {
  const auto sampler = make_sampler(config_for(nested()));
  const Answer first = sampler->ask(0);
  EXPECT_NE(sampler->ask(1), first);
  sampler->recall(0, {"{}"});
  EXPECT_EQ(sampler->ask(0), first);
}

TEST_P(EveryMethod, SurvivesStrangeTrialsAndResults) {
  TrialRun run{config_for({{{"x", {Uniform{1, 2, true}}}}})};
  for (const char* params : {"", "[]", "{}", R"({"x": -1})", R"({"x": "1"})", R"({"x": 1.5, "y": 1})"}) {
    run.sampler->inherit(params, Feedback::of(0));
    run.trials.push_back({params, "point=x bracket=0 rung=99 generation=-1 member="});
    run.sampler->recall(run.size() - 1, run.trials.back());
    run.sampler->tell(run.size() - 1, Feedback::of(0));
  }
  run.sampler->tell(-7, Feedback::of(1));
  run.sampler->tell(700, Feedback::of(1));
  run.judge = [&](const Json&) { return Feedback::of(run.size() % 2 == 0 ? 1e308 : -1e308); };
  run.until(12);
  EXPECT_THAT(run.column<double>("x", 6),
              testing::AllOf(SizeIs(6), Each(testing::Ge(1)), Each(testing::Le(2))));
}

TEST_P(EveryMethod, ProposesNothingThatCannotFit) {
  const Veto cannot_fit = [](std::string_view params) { return Json::parse(params)["x"] > 0.02; };
  TrialRun run{config_for(nested()), any_outcome, 2, cannot_fit};
  run.until(length());
  EXPECT_EQ(run.size(), length());
  EXPECT_THAT(run.column<double>("x"), Each(testing::Le(0.02)));
}

TEST_P(EveryMethod, EndsAtOnceWhereNothingFits) {
  TrialRun run{config_for(table()), complete, 1, [](std::string_view) { return true; }};
  EXPECT_EQ(run.ask(), Answer(Exhausted{12}));
}

TEST_P(EveryMethod, StartsWithTheListedPointsEvenIfTheyCannotFit) {
  Config config = config_for(table());
  config.first = {R"({"c":2,"x":4})", R"({"x":4,"c":2})", R"({"x":3,"c":1})"};
  if (config.method == Method::batch) config.first.erase(config.first.begin());
  TrialRun run{config, complete, 1, is_wide};
  run.until_restarting(GetParam().repeated ? 6 : 3);
  std::vector<int> xs = run.column<int>("x");
  xs.erase(std::unique(xs.begin(), xs.end()), xs.end());
  EXPECT_THAT(xs, ElementsAre(4, 3, testing::Le(2)));
}

TEST_P(EveryMethod, KeepsToANewSpace) {
  if (GetParam().method == Method::batch) {
    TrialRun run{config_for(table()), complete, 2};
    run.until(7);
    run.change_space(config_for({{{"x", {Integers{2, 3}}}, {"c", one_of({"0", "1", "2"})}}}).space);
    run.until(20);
    EXPECT_THAT(run.column<int>("x", 7), ElementsAre(3, 3));
    return;
  }
  TrialRun run{config_for(nested()), complete, 2};
  run.until(7);
  run.change_space({{{"x", {Uniform{0.01, 1, true}}}, {"new", one_of({"1", "2"})}}});
  run.until_restarting(10);
  ASSERT_EQ(run.size(), 10);
  for (int number = 0; number < run.size(); ++number) {
    EXPECT_EQ(is_in_space(run.config, run.trials[number].params), number >= 7) << run.trials[number].params;
  }
}

TEST_P(EveryFiniteMethod, RunsEachPointOfAFiniteSpaceOnce) {
  TrialRun run{config_for({{{"head", heads()}, {"c", one_of({"0", "1"})}}}), any_outcome, 3};
  EXPECT_EQ(run.until(200), Answer(Exhausted{}));
  EXPECT_THAT(points_of(run), SizeIs(12));
  expect_no_repeat(run);

  TrialRun empty{config_for({}), complete};
  EXPECT_EQ(empty.until(20), Answer(Exhausted{}));
  EXPECT_THAT(points_of(empty), ElementsAre("{}"));
}

TEST_P(EveryFiniteMethod, KeepsToConditionsAndFormulas) {
  const Space space{{{"x", {Integers{1, 3}}},
                     {"c", one_of({"0", "1"}), {Condition{.name = "x", .min = 2}}},
                     {"twice", {Derived{"x * 2"}}}}};
  TrialRun run{config_for(space), complete, 2};
  run.until_restarting(4);
  EXPECT_EQ(run.until(200), Answer(Exhausted{}));
  EXPECT_THAT(points_of(run), UnorderedElementsAre(R"({"x":1,"twice":2})", R"({"x":2,"c":0,"twice":4})",
                                                   R"({"x":2,"c":1,"twice":4})", R"({"x":3,"c":0,"twice":6})",
                                                   R"({"x":3,"c":1,"twice":6})"));
}

TEST_P(EveryFiniteMethod, CountsRunningTrialsAsTaken) {
  TrialRun run{config_for({{{"head", heads()}}})};
  while (run.size() < 20 && std::holds_alternative<Proposal>(run.ask())) continue;
  EXPECT_THAT(points_of(run), SizeIs(6));
  expect_no_repeat(run);
}

TEST_P(EveryFiniteMethod, CountsAValueThatIsListedTwiceAsOne) {
  EXPECT_THAT(all_values(one_of({"1", "2", "1", "1.0"})), UnorderedElementsAre("1", "2", "1.0"));
  const Domain overlapping{
      Choice{{branch("a", {{"k", {Integers{1, 2}}}}), branch("a", {{"k", {Integers{2, 3}}}})}}};
  EXPECT_THAT(all_values(overlapping), SizeIs(3));
}

TEST_P(EveryFiniteMethod, ExhaustsSteppedRanges) {
  EXPECT_THAT(all_values({Uniform{2, 11, false, Step{5, true}}}), UnorderedElementsAre("2.0", "5.0", "10.0"));
  EXPECT_THAT(all_values({Uniform{2, 13, false, Step{5, false, true}}}),
              UnorderedElementsAre("0", "5", "10", "15"));
  EXPECT_THAT(all_values({Uniform{0.01, 0.3, true, Step{0.1}}}),
              UnorderedElementsAre("0.0", "0.1", "0.2", "0.3"));
  EXPECT_THAT(all_values({Uniform{0.6, 0.8, false, Step{4, true}}}), ElementsAre("0.6"));
  EXPECT_THAT(all_values({Uniform{1, 9, true, Step{1, true}}}), SizeIs(9));
  EXPECT_THAT(all_values({Normal{0, 1, false, Step{4}}}),
              UnorderedElementsAre("-8.0", "-4.0", "0.0", "4.0", "8.0"));
  EXPECT_THAT(all_values({Integers{4, 4}}), ElementsAre("4"));
}

TEST_P(EveryFiniteMethod, CountsWhatCannotFitOnceNothingRunsAndTakesItUpIfThatChanges) {
  bool vetoing = true;
  TrialRun run{config_for(table()), complete, 100,
               [&](std::string_view params) { return vetoing && is_wide(params); }};
  const Answer end = run.until(200, [&](const Answer& answer) {
    EXPECT_TRUE(run.running.empty() || !std::holds_alternative<Exhausted>(answer));
  });
  EXPECT_EQ(end, Answer(Exhausted{6}));
  EXPECT_THAT(points_of(run), SizeIs(6));

  vetoing = false;
  EXPECT_EQ(run.until(200), Answer(Exhausted{}));
  EXPECT_THAT(points_of(run), SizeIs(12));
  expect_no_repeat(run);
}

TEST_P(EveryFiniteMethod, SkipsAnInheritedTrialOnlyIfItIsExactlyAPointAndWasJudged) {
  TrialRun run{config_for({{{"x", {Integers{1, 6}}}}}), complete};
  run.sampler->inherit(R"({"x": 1})", Feedback::of(1));
  run.sampler->inherit(R"({"x": 2})", {Feedback::Kind::failed});
  run.sampler->inherit(R"({"x": 3})", {Feedback::Kind::dropped});
  run.sampler->inherit(R"({"x": 4, "other": 0})", Feedback::of(1));
  run.sampler->inherit(R"({"x": 5.5})", Feedback::of(1));
  run.sampler->inherit(R"({})", Feedback::of(1));
  run.until(100);
  EXPECT_THAT(points_of(run), ElementsAre(R"({"x":3})", R"({"x":4})", R"({"x":5})", R"({"x":6})"));
}

}  // namespace
}  // namespace gpuherd::search
