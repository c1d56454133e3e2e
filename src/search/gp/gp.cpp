#include "search/gp/gp.hpp"

#include <map>

#include "search/gp/aims.hpp"
#include "search/gp/climb.hpp"
#include "search/methods/quasi_random.hpp"

namespace gpuherd::search {
namespace {

class Gp final : public Model {
 public:
  Gp(const Layout& layout, const GpOptions& options, std::uint64_t seed)
      : axes_(layout), options_(options), startup_(make_quasi_random(layout, seed)) {}

  void add(int number, const Point& point) override { trials_.emplace(number, gp::Trial{point}); }

  void tell(int number, const Feedback& feedback) override {
    if (const auto trial = trials_.find(number); trial != trials_.end()) trial->second.feedback = feedback;
  }

  std::optional<Point> propose(int number, Random& random, const Filter& is_open) override {
    std::vector<const gp::Trial*> telling;
    int ended = 0;
    for (const auto& [_, trial] : trials_) {
      if (trial.feedback && trial.feedback->kind == Feedback::Kind::dropped) continue;
      telling.push_back(&trial);
      if (trial.feedback) ++ended;
    }
    if (ended < options_.startup_trials || axes_.size() == 0)
      return startup_->propose(number, random, is_open);
    const gp::Plan plan = gp::plan_for(axes_, telling, options_, random);
    if (plan.aims.empty()) return startup_->propose(number, random, is_open);
    return gp::worthiest(axes_, plan.aims, plan.leaders, plan.evaluations, random, [&](const Point& point) {
      return !plan.is_reckless(axes_.site_of(point)) && is_open(point);
    });
  }

 private:
  gp::Axes axes_;
  GpOptions options_;
  std::unique_ptr<Model> startup_;
  std::map<int, gp::Trial> trials_;
};

}  // namespace

std::unique_ptr<Model> make_gp(const Layout& layout, const GpOptions& options, std::uint64_t seed) {
  return std::make_unique<Gp>(layout, options, seed);
}

}  // namespace gpuherd::search
