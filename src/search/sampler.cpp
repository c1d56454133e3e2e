#include "search/sampler.hpp"

#include "search/additions.hpp"
#include "search/layer.hpp"
#include "search/methods/brackets.hpp"
#include "search/methods/pbt.hpp"
#include "search/methods/repeats.hpp"
#include "search/points.hpp"

namespace gpuherd::search {
namespace {

/// Every trial is a new point.
class SingleRuns final : public Layer {
 public:
  SingleRuns(const Config& config, Veto cannot_fit)
      : seed_(config.seed),
        cannot_fit_(std::move(cannot_fit)),
        points_(config),
        model_(make_model(config, points_.layout())) {}

 private:
  Answer on_ask(int number) override {
    Random random(seed_, number);
    std::variant<Pick, Exhausted> drawn = points_.draw(number, random, model_.get(), cannot_fit_);
    auto* pick = std::get_if<Pick>(&drawn);
    if (pick == nullptr) return std::get<Exhausted>(drawn);
    if (model_) model_->add(number, pick->point);
    return Proposal{std::move(pick->text)};
  }

  void on_recall(int number, const Proposal& proposal) override {
    const std::optional<Pick> pick = points_.recall(number, proposal.params);
    if (pick && model_) model_->add(number, pick->point);
  }

  void on_tell(int number, const Feedback& feedback) override {
    if (model_) model_->tell(number, feedback);
  }

  std::uint64_t seed_;
  Veto cannot_fit_;
  Points points_;
  std::unique_ptr<Model> model_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Config& config, Veto cannot_fit) {
  if (!config.repeats.seeds.empty()) return make_repeats(config, std::move(cannot_fit));
  if (has_brackets(config)) return make_brackets(config, std::move(cannot_fit));
  if (config.method == Method::pbt) return make_pbt(config, std::move(cannot_fit));
  return std::make_unique<SingleRuns>(config, std::move(cannot_fit));
}

}  // namespace gpuherd::search
