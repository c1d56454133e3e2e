#pragma once

#include <optional>
#include <span>
#include <vector>

#include "core/peak/fit.hpp"
#include "core/peak/traits.hpp"

namespace gpuherd::core {

/// With fewer runs than this, nothing counts as shown not to matter.
constexpr std::size_t enough_runs = 5;

/// What the finished runs say about one parameter.
class Axis {
 public:
  /// What the trend makes of it.
  struct Evidence {
    double amount_matters = 0;
    double amount_falls = 0;
    double kind_matters = 0;
    bool quiet = false;  ///< The trend leaves little unexplained.
  };

  /// `traits` has one for each run, all under one key.
  explicit Axis(std::span<const Trait> traits);

  [[nodiscard]] std::size_t key() const { return key_; }

  /// The kinds that could tell the runs apart. `Trait::amount` stands for the amount itself.
  [[nodiscard]] std::vector<Trait::Kind> terms() const;
  [[nodiscard]] Input input(Trait::Kind term, std::span<const Trait> traits) const;
  [[nodiscard]] double value(Trait::Kind term, const Trait& trait) const;

  /// A factor on the bound for what the trend cannot know about `trait`, or nothing if it is too far out.
  [[nodiscard]] std::optional<double> allowance(const Trait& trait) const;
  /// How many times over `trait` passes the amounts seen, as far as that is likely to cost memory.
  [[nodiscard]] double overreach(const Trait& trait) const;
  /// The most that the peak grows between two traits if it is at worst proportional. May be infinite.
  [[nodiscard]] double growth(const Trait& from, const Trait& to) const;
  /// Whether having `trait` in place of `failed` gives reason to hope for a smaller peak.
  [[nodiscard]] bool relieves(const Trait& trait, const Trait& failed) const;
  /// Whether `trait` is a word that the runs have had, or lies between their amounts.
  [[nodiscard]] bool spans(const Trait& trait) const;
  /// Whether `trait` is unlikely to save memory in a way that the trend cannot know.
  [[nodiscard]] bool hides_no_saving(const Trait& trait) const;

  Evidence evidence;

 private:
  [[nodiscard]] bool has_seen(Trait::Kind kind) const;
  [[nodiscard]] bool is_label() const;
  [[nodiscard]] bool any_word_will_do() const;
  [[nodiscard]] bool may_be_a_size(double number) const;
  [[nodiscard]] double positive(double number) const;

  std::size_t key_;
  std::size_t runs_;
  std::vector<Trait::Kind> kinds_;  ///< Sorted and distinct, as are the amounts.
  std::vector<double> amounts_;
  double prior_ = 1;
  double zero_ = 0.5;  ///< Stands for 0, which has no logarithm.
  double centre_ = 0;  ///< The middle of the amounts' logarithms.
};

}  // namespace gpuherd::core
