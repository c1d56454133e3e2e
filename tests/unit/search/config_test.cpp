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
