#pragma once

#include <memory>
#include <unordered_map>
#include <vector>

#include "search/model.hpp"

namespace gpuherd::search {

/// BOHB's models, one for each budget, since results at different budgets cannot be compared. For a method
/// without a model it is empty.
class LevelModels {
 public:
  /// Keeps a reference to `layout`.
  LevelModels(const Config& config, const Layout& layout, int levels);

  /// A new point is also shown to the levels above its own, but not its result: they learn only that
  /// it runs, or that it failed.
  void add(int number, const Point& point, int level, bool is_new);
  void tell(int number, const Feedback& feedback);

  /// That of the highest level with enough results, or null.
  [[nodiscard]] Model* best_informed() const;

 private:
  struct Level {
    std::unique_ptr<Model> model;
    int results = 0;
  };
  struct Trial {
    std::size_t level = 0;
    std::size_t end_level = 0;  ///< One past the last that knows of it.
    bool has_result = false;
  };

  int enough_;
  std::vector<Level> levels_;
  std::unordered_map<int, Trial> trials_;
};

}  // namespace gpuherd::search
