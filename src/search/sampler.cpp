#include "search/sampler.hpp"

#include <unordered_map>
#include <unordered_set>

#include "search/grid.hpp"
#include "search/layout.hpp"
#include "search/random.hpp"
#include "search/tpe.hpp"

namespace gpuherd::search {
namespace {

/// When this many random points in a row have been tried, little is left and the grid finds it sooner.
constexpr int max_random_draws = 200;

/// A grid meets each tried point once a pass, and makes fewer passes than this. It can meet more only
/// where many nested options overlap, and there the search ends instead of stalling.
constexpr std::size_t max_repeats_a_trial = 64;
constexpr std::size_t spare_repeats = 100'000;

Domain root_of(const Config& config) {
  return config.method == Method::batch ? config.space.parameters.front().domain : Domain{config.space};
}

/// Every method is a tail of one chain: the model, then chance, then the grid. The grid comes last
/// because it alone can prove that no point is left.
class ChainSampler final : public Sampler {
 public:
  explicit ChainSampler(const Config& config)
      : seed_(config.seed),
        draws_at_random_(config.method == Method::tpe || config.method == Method::random),
        layout_(root_of(config), config.method == Method::grid ? config.grid_order : GridOrder::as_written),
        grid_(layout_) {
    if (config.method == Method::tpe) model_.emplace(layout_, config.tpe);
  }
  ChainSampler(const ChainSampler&) = delete;
  ChainSampler& operator=(const ChainSampler&) = delete;

  std::optional<std::string> ask(int number) override {
    if (const auto known = params_.find(number); known != params_.end()) return known->second;
    Random random(seed_, number);
    std::optional<Point> point = from_model(random);
    if (!point) point = from_chance(random);
    if (!point) point = from_grid();
    if (!point) return std::nullopt;
    // Learning it from its text, as a rebuilt sampler will, keeps the two alike.
    std::string params = layout_.text_of(*point);
    recall(number, params);
    tried_.insert(params);
    return params;
  }

  void recall(int number, std::string_view params) override {
    if (!params_.emplace(number, params).second) return;
    const std::optional<Point> point = layout_.point_of(params);
    if (!point) return;
    tried_.insert(layout_.text_of(*point));
    if (model_) model_->add(number, *point);
  }

  void tell(int number, std::optional<double> loss) override {
    if (model_) model_->tell(number, loss);
  }

 private:
  [[nodiscard]] bool is_untried(const Point& point) const { return !tried_.contains(layout_.text_of(point)); }

  std::optional<Point> from_model(Random& random) const {
    if (!model_) return std::nullopt;
    return model_->propose(random, [this](const Point& point) { return is_untried(point); });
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
  std::optional<Tpe> model_;
  std::unordered_map<int, std::string> params_;
  std::unordered_set<std::string> tried_;
};

}  // namespace

std::unique_ptr<Sampler> make_sampler(const Config& config) { return std::make_unique<ChainSampler>(config); }

}  // namespace gpuherd::search
