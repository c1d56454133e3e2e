#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <vector>

#include "base/json_fwd.hpp"
#include "search/config.hpp"
#include "search/space/scale.hpp"

namespace gpuherd::search {

/// What a space says of one dotted name, in all the branches that have it.
struct FlatParameter {
  enum class Origin {
    space,
    earlier_space,  ///< Trials have it, and the space no longer does.
    formula,
    method,  ///< A budget, a seed or a checkpoint's folder.
  };

  std::string name;
  Origin origin = Origin::space;
  std::vector<std::string> choices;  ///< The values that are listed for it, as JSON, each once.
  bool ranged = false;               ///< It is drawn from a range of numbers, of which the rest tell.
  std::optional<Interval> bounds;
  bool log = false;
  std::optional<Step> step;

  /// Whether a search decides it, or once did.
  [[nodiscard]] bool is_searched() const {
    return origin == Origin::earlier_space || (origin == Origin::space && (ranged || choices.size() > 1));
  }
};

/// A space as the columns of a table. Unlike `Layout` it reads any trial, since a sweep's results
/// include those that were drawn before its space changed.
class FlatSpace {
 public:
  struct Cell {
    std::size_t parameter = 0;
    const Json* value = nullptr;
  };

  explicit FlatSpace(const Config& config);

  /// Those of the space in its order, then the others as `read` met them.
  [[nodiscard]] const std::vector<FlatParameter>& parameters() const { return parameters_; }

  /// Points into `params`. An object is taken apart, unless it is one of a parameter's listed values.
  std::vector<Cell> read(const Json& params);

 private:
  std::size_t index_of(const std::string& name, FlatParameter::Origin origin);
  void declare(const std::string& name, const Domain& domain);
  void declare_value(const std::string& name, const std::string& json);
  void declare_range(const std::string& name, const FlatParameter& range);
  [[nodiscard]] bool lists(const std::string& name, const Json& value) const;
  void read(const std::string& prefix, const Json& object, std::vector<Cell>& cells);

  std::vector<FlatParameter> parameters_;
  std::unordered_map<std::string, std::size_t> indices_;
  std::vector<std::unordered_set<std::string>> listed_;  ///< Each parameter's `choices`, to look up.
  std::vector<std::size_t> last_read_;                   ///< For each, the call of `read` that last met it.
  std::size_t reads_ = 0;
};

}  // namespace gpuherd::search
