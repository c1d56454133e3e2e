#include "search/layer.hpp"

#include <utility>

namespace gpuherd::search {

Answer Layer::ask(int number) {
  if (const auto known = entries_.find(number); known != entries_.end()) return known->second.proposal;
  Answer answer = on_ask(number);
  if (const auto* end = std::get_if<Exhausted>(&answer); end != nullptr && is_premature(*end))
    return NotYet{};
  if (const auto* proposal = std::get_if<Proposal>(&answer)) {
    entries_.emplace(number, Entry{*proposal});
    ++running_;
  }
  return answer;
}

void Layer::recall(int number, const Proposal& proposal) {
  if (!entries_.emplace(number, Entry{proposal}).second) return;
  ++running_;
  on_recall(number, proposal);
}

void Layer::tell(int number, const Feedback& feedback) {
  const auto known = entries_.find(number);
  if (known == entries_.end()) return;
  if (std::exchange(known->second.running, false)) --running_;
  on_tell(number, feedback);
}

void Layer::inherit(std::string_view params, const Feedback& feedback) {
  if (feedback.kind == Feedback::Kind::dropped) return;  // Its point is still worth a trial.
  const int number = next_inherited_++;
  on_recall(number, {std::string(params)});
  on_tell(number, feedback);
}

}  // namespace gpuherd::search
