#pragma once

#include <unordered_map>

#include "search/sampler.hpp"

namespace gpuherd::search {

/// What every sampler does alike: it remembers its proposals, knows whether any runs, and numbers inherited
/// trials. So the functions below hear of each trial once, and of results only for trials that they know.
class Layer : public Sampler {
 public:
  Layer() = default;
  Layer(const Layer&) = delete;
  Layer& operator=(const Layer&) = delete;

  Answer ask(int number) final;
  void recall(int number, const Proposal& proposal) final;
  void tell(int number, const Feedback& feedback) final;
  void inherit(std::string_view params, const Feedback& feedback) final;

 protected:
  [[nodiscard]] bool any_running() const { return running_ > 0; }

  /// Whether a trial that runs may yet show that a skipped point fits.
  [[nodiscard]] bool is_premature(const Exhausted& end) const { return end.skipped > 0 && any_running(); }

 private:
  struct Entry {
    Proposal proposal;
    bool running = true;
  };

  /// Draws a new trial, and learns of it.
  virtual Answer on_ask(int number) = 0;
  /// An inherited trial has a number below 0, and no memo.
  virtual void on_recall(int number, const Proposal& proposal) = 0;
  virtual void on_tell(int number, const Feedback& feedback) = 0;

  std::unordered_map<int, Entry> entries_;
  int running_ = 0;
  int next_inherited_ = -1'000'000'000;
};

}  // namespace gpuherd::search
