#pragma once

#include <functional>
#include <map>
#include <numeric>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "base/json.hpp"
#include "search/spaces.hpp"

namespace gpuherd::search {

inline void PrintTo(const Proposal& proposal, std::ostream* out) {
  *out << proposal.params << ' ' << proposal.memo;
}
inline void PrintTo(const NotYet& /*answer*/, std::ostream* out) { *out << "not yet"; }
inline void PrintTo(const Exhausted& end, std::ostream* out) {
  *out << "exhausted, skipping " << (end.counted_all ? "" : "at least ") << end.skipped;
}

using Judge = std::function<Feedback(const Json& params)>;

/// An arbitrary but repeatable result, of every kind.
inline Feedback any_outcome(const Json& params) {
  const std::string text = json_text(params);
  const int sum = std::accumulate(text.begin(), text.end(), 0);
  const double loss = sum % 17;
  switch (sum % 11) {
    case 0: return {Feedback::Kind::failed};
    case 1: return {Feedback::Kind::too_big};
    case 2: return {Feedback::Kind::dropped};
    case 3: return {Feedback::Kind::pruned, {}, {}, sum % 3 + 1.0, loss};
    case 4: return {Feedback::Kind::pruned, {loss}, {}, sum % 3 + 1.0, loss};
    default: return {Feedback::Kind::complete, {loss}, {sum % 7 - 5.0}};
  }
}

inline Feedback loss_of_x(const Json& params) { return Feedback::of(params["x"].get<double>()); }

/// Plays the part of a sweep: it asks for trials, runs `width` of them at once, and tells their results.
struct TrialRun {
  Config config;
  Judge judge = any_outcome;
  std::size_t width = 1;
  Veto cannot_fit;

  std::unique_ptr<Sampler> sampler = make_sampler(config, cannot_fit);
  std::vector<Proposal> trials;
  std::vector<int> running;
  std::map<int, Feedback> results;

  [[nodiscard]] int size() const { return static_cast<int>(trials.size()); }
  [[nodiscard]] Json params(int number) const { return Json::parse(trials.at(number).params); }

  /// One parameter of each trial from `from` on.
  template <typename T>
  [[nodiscard]] std::vector<T> column(const char* name, int from = 0) const {
    std::vector<T> values;
    for (int number = from; number < size(); ++number) values.push_back(params(number).at(name).get<T>());
    return values;
  }

  Answer ask() {
    const Answer answer = sampler->ask(size());
    if (const auto* proposal = std::get_if<Proposal>(&answer)) {
      running.push_back(size());
      trials.push_back(*proposal);
    }
    return answer;
  }

  void end(int number, const Feedback& feedback) {
    std::erase(running, number);
    sampler->tell(number, results[number] = feedback);
  }

  /// Not always the oldest.
  void end_one() {
    const int number = running[results.size() % 3 % running.size()];
    end(number, judge(params(number)));
  }

  void end_all() {
    while (!running.empty()) end_one();
  }

  /// Goes on until there are `count` trials, or none runs and none comes. Returns the last answer.
  Answer until(int count, const std::function<void(const Answer&)>& check = {},
               const std::function<void()>& before_ask = {}) {
    Answer answer;
    while (size() < count) {
      if (running.size() >= width) end_one();
      if (before_ask) before_ask();
      answer = ask();
      if (check) check(answer);
      if (std::holds_alternative<Proposal>(answer)) continue;
      if (running.empty()) break;
      end_one();
    }
    return answer;
  }

  /// A new sampler that knows the same, from the stored config. It learns backwards, in another spelling.
  [[nodiscard]] std::unique_ptr<Sampler> rebuilt() const {
    auto other = make_sampler(*config_from(Json::parse(json_text(config_json(config)))), cannot_fit);
    for (int number = size(); number-- > 0;) {
      other->recall(number, {params(number).dump(1), trials[number].memo});
      if (results.contains(number)) other->tell(number, results.at(number));
    }
    return other;
  }

  void change_space(const Space& space) {
    config.space = space;
    sampler = rebuilt();
  }

  /// Like `until`, but expects each answer from a rebuilt sampler too.
  Answer until_restarting(int count) {
    Answer expected;
    return until(
        count, [&](const Answer& answer) { EXPECT_EQ(answer, expected) << "with " << size() << " trials"; },
        [&] { expected = rebuilt()->ask(size()); });
  }
};

inline Space unit_line() { return {{{"x", {Uniform{0, 1}}}}}; }

}  // namespace gpuherd::search
