#include "search/sampler.hpp"

#include <unordered_map>
#include <unordered_set>

#include "search/additions.hpp"
#include "search/grid.hpp"
#include "search/layout.hpp"
#include "search/model.hpp"

namespace gpuherd::search {
namespace {

/// When this many random points in a row have been tried, little is left and the grid finds it sooner.
constexpr int max_random_draws = 200;

/// A grid meets each tried point once a pass, and makes fewer passes than this. It can meet more only
/// where many nested options overlap, and there the search ends instead of stalling.
constexpr std::size_t max_repeats_a_trial = 64;
constexpr std::size_t spare_repeats = 100'000;

/// Every method is a tail of one chain: the model, then chance, then the grid. The grid comes last
/// because it alone can prove that no point is left.
class ChainSampler final : public Sampler {
 public:
  explicit ChainSampler(const Config& config)
      : seed_(config.seed),
        draws_at_random_(config.method != Method::grid && config.method != Method::batch),
        layout_(root_of(config), config.method == Method::grid ? config.grid_order : GridOrder::as_written),
        grid_(layout_),
        model_(make_model(config, layout_)) {}
  ChainSampler(const ChainSampler&) = delete;
  ChainSampler& operator=(const ChainSampler&) = delete;

  Answer ask(int number) override {
    if (const auto known = params_.find(number); known != params_.end()) return Proposal{known->second};
    Random random(seed_, number);
    std::optional<Point> point = from_model(number, random);
    if (!point) point = from_chance(random);
    if (!point) point = from_grid();
    if (!point) return Exhausted{};
    // Learning it from its text, as a rebuilt sampler will, keeps the two alike.
    std::string params = layout_.text_of(*point);
    recall(number, {params});
    tried_.insert(params);
    return Proposal{params};
  }

  void inherit(std::string_view params, const Feedback& feedback) override {
    recall(--last_inherited_, {std::string(params)});
    tell(last_inherited_, feedback);
  }

  void recall(int number, const Proposal& proposal) override {
    const std::string& params = proposal.params;
    if (!params_.emplace(number, params).second) return;
    const std::optional<Point> point = layout_.point_of(params);
    if (!point) return;
    tried_.insert(layout_.text_of(*point));
    if (model_) model_->add(number, *point);
  }

  void tell(int number, const Feedback& feedback) override {
    if (model_) model_->tell(number, feedback);
  }

 private:
  [[nodiscard]] bool is_untried(const Point& point) const { return !tried_.contains(layout_.text_of(point)); }

  std::optional<Point> from_model(int number, Random& random) const {
    if (!model_) return std::nullopt;
    return model_->propose(number, random, [this](const Point& point) { return is_untried(point); });
  }

  std::optional<Point> from_chance(Random& random) const {
    for (int draw = 0; draws_at_random_ && draw < max_random_draws; ++draw) {
      Point point;
      for (const Dimension& dimension : layout_.dimensions()) {
        point.push_back(dimension.scale ? dimension.scale->value_at(random.uniform())
                                        : static_cast<double>(random.weighted(dimension.weights)));
      }
      if (is_untried(point)) return point;
    }
    return std::nullopt;
  }

  /// All points behind the grid have been tried, so a new grid would stop at the same one.
  std::optional<Point> from_grid() {
    for (std::size_t left = tried_.size() * max_repeats_a_trial + spare_repeats; left > 0; --left) {
      std::optional<Point> point = grid_.next();
      if (!point || is_untried(*point)) return point;
    }
    return std::nullopt;
  }

  std::uint64_t seed_;
  bool draws_at_random_;
  Layout layout_;
  Grid grid_;
  std::unique_ptr<Model> model_;
  int last_inherited_ = 0;
  std::unordered_map<int, std::string> params_;
  std::unordered_set<std::string> tried_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Config& config, Veto /*cannot_fit*/) {
  return std::make_unique<ChainSampler>(config);
}

}  // namespace gpuherd::search
