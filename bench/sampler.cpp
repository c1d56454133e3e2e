// Lets bench/search drive a sampler, one trial at a time, with lines on standard input:
//
//   start CONFIG    begins a sweep; CONFIG is what `config_from` reads
//   ask             prints the parameters of the next trial
//   recall PARAMS   makes these the parameters of the next trial
//   tell LOSS       completes the latest trial
//   time            prints the CPU seconds that this sweep has spent in `ask` and `tell`

#include "search/sampler.hpp"

#include <chrono>
#include <ctime>
#include <iostream>

#include "base/json.hpp"
#include "base/text.hpp"

namespace gpuherd::bench {
namespace {

std::chrono::nanoseconds cpu_time() {
  timespec now{};
  clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
  return std::chrono::seconds(now.tv_sec) + std::chrono::nanoseconds(now.tv_nsec);
}

struct Sweep {
  search::Config config;
  std::unique_ptr<search::Sampler> sampler;
  int trials = 0;
  std::chrono::nanoseconds spent{0};
};

Status start(Sweep& sweep, std::string_view config) {
  const Json json = GPUHERD_TRY(parse_json(config));
  sweep = {.config = GPUHERD_TRY(search::config_from(json))};
  sweep.sampler = search::make_sampler(sweep.config);
  return {};
}

Status ask(Sweep& sweep) {
  const auto started = cpu_time();
  const search::Answer answer = sweep.sampler->ask(sweep.trials);
  sweep.spent += cpu_time() - started;

  const auto* proposal = std::get_if<search::Proposal>(&answer);
  if (proposal == nullptr) return failure("the sampler proposed nothing for trial {}", sweep.trials);
  ++sweep.trials;
  std::cout << proposal->params << '\n' << std::flush;
  return {};
}

Status tell(Sweep& sweep, std::string_view text) {
  const std::optional<double> loss = parse_real(text);
  if (!loss || sweep.trials == 0) return bad_input("tell takes a number, and follows ask or recall");
  const auto started = cpu_time();
  sweep.sampler->tell(sweep.trials - 1, search::Feedback::of(*loss));
  sweep.spent += cpu_time() - started;
  return {};
}

Status obey(Sweep& sweep, std::string_view line) {
  const std::string_view verb = line.substr(0, line.find(' '));
  const std::string_view rest = line.substr(std::min(verb.size() + 1, line.size()));
  if (verb == "start") return start(sweep, rest);
  if (!sweep.sampler) return bad_input("the first line must be start CONFIG");
  if (verb == "ask") return ask(sweep);
  if (verb == "tell") return tell(sweep, rest);
  if (verb == "recall") {
    sweep.sampler->recall(sweep.trials++, {.params = std::string(rest)});
  } else if (verb == "time") {
    std::cout << strfmt("{}\n", std::chrono::duration<double>(sweep.spent).count()) << std::flush;
  } else {
    return bad_input("there is no request named {}", printable(clipped(verb, 40)));
  }
  return {};
}

}  // namespace
}  // namespace gpuherd::bench

int main() {
  std::ios::sync_with_stdio(false);
  gpuherd::bench::Sweep sweep;
  for (std::string line; std::getline(std::cin, line);) {
    if (const gpuherd::Status done = gpuherd::bench::obey(sweep, line); !done) {
      std::cerr << "bench_sampler: " << done.error().message << '\n';
      return 2;
    }
  }
  return 0;
}
