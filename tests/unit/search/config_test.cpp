#include <set>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "search/spaces.hpp"

namespace gpuherd::search {
namespace {

using testing::HasSubstr;

std::string refusal(const Json& json) {
  const Result<Config> config = config_from(json);
  if (config) return "accepted";
  EXPECT_EQ(config.error().kind, Error::Kind::bad_input);
  return config.error().message;
}

std::string refusal_of(const Domain& domain) { return refusal(config_json({.space = {{{"p", domain}}}})); }

TEST(Config, ReadsBackWhatItWrote) {
  for (const Config& config : {Config{Method::tpe, max_seed, every_kind(), {5, 48}},
                               Config{Method::grid, 0, every_kind(), {}, GridOrder::by_name}}) {
    EXPECT_EQ(*config_from(Json::parse(json_text(config_json(config)))), config);
  }
}

Config with_every_option(Method method) {
  Config config{
      method, 3, {{{"x", {Uniform{0, 1}}}, {"n", {Integers{1, 3}}}}}, {4, 12, 0.25}, GridOrder::by_name};
  config.gp = {5, GpOptions::Utility::confidence_bound, 2.5, 0.01};
  config.evolution = {2};
  config.brackets = {"epochs", 2, 50, 4, true, 0.5};
  config.pbt = {"/runs", 2, 0.5, 0.1, 0.75};
  if (method != Method::pbt) config.repeats = {"fold", {-1, 8}};
  config.first = {R"({"x":0.5})"};
  return config;
}

TEST(Config, ReadsBackEveryOptionOfEveryMethod) {
  for (const Method method : {Method::tpe, Method::gp, Method::quasi_random, Method::evolution,
                              Method::anneal, Method::hyperband, Method::bohb, Method::pbt}) {
    const Config config = with_every_option(method);
    EXPECT_EQ(*config_from(Json::parse(json_text(config_json(config)))), config) << to_string(method);
  }
}

TEST(Config, StoresOnlyTheOptionsOfItsMethod) {
  EXPECT_EQ(json_text(config_json({})),
            R"({"method":"tpe","seed":0,"options":{"startup_trials":10,"candidates":24},"space":[]})");
  EXPECT_EQ(json_text(config_json({Method::evolution})),
            R"({"method":"evolution","seed":0,"options":{},"space":[],"evolution":{"population":20}})");
}

TEST(Config, NamesWhatAMethodAddsAfterTheSpace) {
  EXPECT_THAT(parameter_names(with_every_option(Method::bohb)),
              testing::ElementsAre("x", "n", "epochs", "fold"));
  EXPECT_THAT(parameter_names(with_every_option(Method::pbt)),
              testing::ElementsAre("x", "n", "load_checkpoint_dir", "save_checkpoint_dir"));
  EXPECT_TRUE(is_in_space(with_every_option(Method::bohb), R"({"x":0.5,"n":1,"epochs":7,"fold":3})"));
  EXPECT_FALSE(is_in_space(with_every_option(Method::tpe), R"({"x":0.5,"n":1,"epochs":7,"fold":3})"));
}

TEST(Config, RefusesOptionsThatCannotWork) {
  const auto with = [](const char* pointer, const char* value) {
    Json json = config_json(with_every_option(Method::hyperband));
    json[Json::json_pointer(pointer)] = Json::parse(value);
    return refusal(json);
  };
  EXPECT_THAT(with("/options/good_share", "1"), HasSubstr("above 0 and below 1"));
  EXPECT_THAT(with("/gp/utility", R"("best")"), HasSubstr(R"(gp.utility cannot be "best")"));
  EXPECT_THAT(with("/gp/kappa", "-1"), HasSubstr("kappa cannot be -1"));
  EXPECT_THAT(with("/gp/nu", "1"), HasSubstr("does not know the key nu"));
  EXPECT_THAT(with("/evolution/population", "0"), HasSubstr("give 1 to 10000"));
  EXPECT_THAT(with("/evolution/population", "2.5"), HasSubstr("cannot be 2.5"));
  EXPECT_THAT(with("/brackets/parameter", R"("")"), HasSubstr("hyperband needs a parameter"));
  EXPECT_THAT(with("/brackets/parameter", R"("n")"), HasSubstr("sets n itself"));
  EXPECT_THAT(with("/brackets/parameter", R"("fold")"), HasSubstr("both named fold"));
  EXPECT_THAT(with("/brackets/min_budget", "51"), HasSubstr("smallest budget cannot be 51; give 1 to 50"));
  EXPECT_THAT(with("/brackets/eta", "1"), HasSubstr("eta cannot be 1"));
  EXPECT_THAT(with("/pbt/replaced_share", "2"), HasSubstr("give 0 to 1"));
  EXPECT_THAT(with("/method", R"("pbt")"), HasSubstr("remove repeats"));
  EXPECT_THAT(with("/repeats/seeds", "[1, 2, 1]"), HasSubstr("seed 1 is listed twice"));
  EXPECT_THAT(with("/repeats/parameter", R"("")"), HasSubstr("cannot be named"));
  EXPECT_THAT(with("/first/0", R"("[1]")"), HasSubstr("no point to try first"));
  EXPECT_THAT(with("/first/0", R"("{\"x\": 2}")"), HasSubstr("cannot be tried first"));
  EXPECT_THAT(with("/first/0", R"("{\"typo\": 2}")"), HasSubstr("cannot be tried first"));
}

TEST(Config, GivesAStoredSweepTheSameTrialsInEveryVersion) {
  const Result<Config> config =
      config_from(Json::parse(R"({"method": "random", "seed": 7, "options": {}, "space": [
      {"name": "n", "type": "integers", "low": 0, "high": 999},
      {"name": "q", "type": "uniform", "low": 0, "high": 1, "step": {"size": 0.01, "clip": true}},
      {"name": "c", "type": "choice", "options": [{"type": "constant", "value": "a"}]}]})"));
  EXPECT_THAT(proposals(*config, 2),
              testing::ElementsAre(R"({"n":950,"q":0.88,"c":"a"})", R"({"n":524,"q":0.0,"c":"a"})"));
}

TEST(Config, RefusesRangesThatNothingCanBeDrawnFrom) {
  EXPECT_THAT(refusal_of({Uniform{3, 2}}), HasSubstr("parameter p: the lower bound 3 is not below"));
  EXPECT_THAT(refusal_of({Uniform{0, 2, true}}), HasSubstr("cannot start at 0"));
  EXPECT_THAT(refusal_of({Uniform{0, 2, false, Step{0}}}), HasSubstr("the step is 0"));
  EXPECT_THAT(refusal_of({Uniform{0, 2, false, Step{0.5, false, true}}}), HasSubstr("cannot give integers"));
  EXPECT_THAT(refusal_of({Uniform{0, 1e30, false, Step{1, false, true}}}), HasSubstr("integers go past"));
  EXPECT_THAT(refusal_of({Uniform{-1e308, 1e308}}), HasSubstr("too large"));
  EXPECT_THAT(refusal_of({Uniform{0, 1, false, Step{1e-320, true}}}), HasSubstr("too large"));
  EXPECT_THAT(refusal_of({Normal{0, 0}}), HasSubstr("sigma is 0"));
  EXPECT_THAT(refusal_of({Normal{800, 1, true}}), HasSubstr("too large"));
  EXPECT_THAT(refusal_of({Normal{1e30, 1}}), HasSubstr("too close"));
  EXPECT_THAT(refusal_of({Integers{1, 0}}), HasSubstr("no integer"));
  EXPECT_THAT(refusal_of({Choice{}}), HasSubstr("nothing to choose"));
  EXPECT_THAT(refusal_of({Choice{{heads()}, {1, 1}}}), HasSubstr("weights"));
  EXPECT_THAT(refusal_of({Group{{{"a", heads()}, {"a", heads()}}}}),
              HasSubstr("p.a: the name is used twice"));
}

TEST(Config, RefusesASpaceThatIsTooDeep) {
  Domain domain = heads();
  for (int depth = 0; depth < max_space_depth; ++depth) domain = {Group{{{"g", domain}}}};
  EXPECT_THAT(refusal_of(domain), HasSubstr("nested more than"));
}

TEST(Config, RefusesWhatItDoesNotKnow) {
  const auto with = [](const char* pointer, const Json& value) {
    Json json = config_json({.space = every_kind()});
    json[Json::json_pointer(pointer)] = value;
    return refusal(json);
  };
  EXPECT_THAT(with("/method", "annealing"), HasSubstr("annealing"));
  EXPECT_THAT(with("/method", "batch"), HasSubstr("exactly one choice"));
  EXPECT_THAT(with("/seed", max_seed + 1), HasSubstr("not a seed"));
  EXPECT_THAT(with("/seed", -1), HasSubstr("not a seed"));
  EXPECT_THAT(with("/options/candidates", 0), HasSubstr("candidates"));
  EXPECT_THAT(with("/space/0/skew", 2), HasSubstr("skew"));
}

TEST(Config, IsRefusedOrUsableWhateverOneValueIsChangedTo) {
  const Json sound = config_json({Method::tpe, 1, every_kind(), {.startup_trials = 1, .candidates = 2}});
  std::set<std::string> pointers;
  for (const Json leaves = sound.flatten(); const auto& leaf : leaves.items()) {
    for (Json::json_pointer at(leaf.key()); !at.empty(); at.pop_back()) pointers.insert(at.to_string());
  }
  for (const std::string& pointer : pointers) {
    for (const Json& value :
         Json::parse(R"([null, true, "x", [], -1, 0, 1e-310, 1e299, 18446744073709551615])")) {
      Json changed = sound;
      changed[Json::json_pointer(pointer)] = value;
      const Result<Config> config = config_from(changed);
      if (!config) continue;
      const auto sampler = make_sampler(*config);
      for (int number = 0; number < 3; ++number) {
        EXPECT_TRUE(Json::accept(params_for(*sampler, number).value_or("{}"))) << pointer << " = " << value;
        sampler->tell(number, Feedback::of(number));
      }
    }
  }
}

}  // namespace
}  // namespace gpuherd::search
