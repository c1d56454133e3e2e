#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "search/sampler.hpp"

namespace gpuherd::search {

inline Domain one_of(std::initializer_list<const char*> values) {
  Choice choice;
  for (const char* value : values) choice.options.push_back({Constant{value}});
  return {choice};
}

inline Domain branch(const std::string& name, std::vector<Parameter> parameters = {}) {
  parameters.insert(parameters.begin(), {"_name", {Constant{'"' + name + '"'}}});
  return {Group{parameters}};
}

/// Six points: a plain head, three sizes of a dense one, and two gated ones.
inline Domain heads() {
  return {Choice{{branch("plain"), branch("dense", {{"units", {Integers{1, 3}}}}),
                  branch("gated", {{"gate", {Choice{{branch("soft"), branch("hard")}}}}})}}};
}

inline Space every_kind() {
  const Domain decay{Choice{{branch("none"), branch("cosine", {{"floor", {Uniform{0, 0.1}}}})}}};
  return {{{"rate", {Uniform{1e-6, 1e-1, true}}},
           {"width", {Uniform{16, 512, true, Step{16, true, true}}}},
           {"drop", {Uniform{0, 0.5, false, Step{0.1, true}}}},
           {"shift", {Normal{0, 2}}},
           {"gain", {Normal{1, 0.5, true, Step{0.5}}}},
           {"layers", {Integers{-2, 9}}},
           {"norm", {Choice{{{Constant{"null"}}, {Constant{"[1,2.0]"}}}, {0.25, 0.75}}}},
           {"tag", {Constant{R"("a \"b\"")"}}},
           {"train", {Group{{{"decay", decay}}}}},
           {"head", heads()}}};
}

/// The parameters of trial `number`, if the sampler has any.
inline std::optional<std::string> params_for(Sampler& sampler, int number) {
  const Answer answer = sampler.ask(number);
  const auto* proposal = std::get_if<Proposal>(&answer);
  return proposal != nullptr ? std::optional(proposal->params) : std::nullopt;
}

/// The first `count` proposals, with no results told; fewer if the space runs out.
inline std::vector<std::string> proposals(const Config& config, int count) {
  const auto sampler = make_sampler(config);
  std::vector<std::string> drawn;
  for (int number = 0; number < count; ++number) {
    const auto params = params_for(*sampler, number);
    if (!params) break;
    drawn.push_back(*params);
  }
  return drawn;
}

}  // namespace gpuherd::search
