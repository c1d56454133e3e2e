#include "search/space/describe.hpp"

#include <algorithm>

#include "base/overloaded.hpp"
#include "base/text.hpp"
#include "search/space/scale.hpp"

namespace gpuherd::search {
namespace {

constexpr std::size_t max_listed_options = 8;

std::string describe_options(const Choice& choice) {
  const std::size_t count = std::min(choice.options.size(), max_listed_options);
  std::vector<std::string> shown;
  for (const Domain& option : std::span(choice.options).first(count)) shown.push_back(describe(option));
  if (count < choice.options.size()) shown.push_back(strfmt("one of {} more", choice.options.size() - count));
  return listed(shown, "or");
}

std::string describe_range(const Scale& scale, const std::optional<Step>& step) {
  const std::string range =
      strfmt("{} from {:.10g} to {:.10g}", scale.gives_integers() ? "an integer" : "a float",
             scale.value_at(0), scale.value_at(1));
  return step && !(step->integer && step->size == 1) ? strfmt("{} in steps of {}", range, step->size) : range;
}

}  // namespace

std::string describe(const Domain& domain) {
  return match(
      domain.kind, [](const Constant& constant) { return printable(clipped(constant.json, 40)); },
      [](const Choice& choice) { return describe_options(choice); },
      [](const Group&) { return std::string("a mapping of parameters"); },
      [](const Derived&) { return std::string("a number that is derived"); },
      [](const Integers& range) { return strfmt("an integer from {} to {}", range.low, range.high); },
      [](const Uniform& range) {
        return range.step ? describe_range(Scale(range), range.step)
                          : strfmt("a float from {} to {}", range.low, range.high);
      },
      [](const auto& range) { return describe_range(Scale(range), range.step); });
}

}  // namespace gpuherd::search
