#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/result.hpp"

// A search space is a tree with the shape of the JSON that a trial receives. NNI's nested choice, for
// one, is a choice between groups, each of which has a constant `_name`.

namespace gpuherd::search {

/// Up to here a double holds every integer, and so does every reader of JSON.
constexpr std::int64_t max_exact_integer = (std::int64_t{1} << 53) - 1;

/// Groups and choices inside each other.
constexpr int max_space_depth = 48;
/// Named parameters, at all depths together.
constexpr std::size_t max_parameters = 5'000;

struct Domain;
struct Parameter;

struct Constant {
  std::string json;  ///< Any value, as `json_text` writes it.

  bool operator==(const Constant&) const = default;
};

/// One of the options.
struct Choice {
  std::vector<Domain> options;
  std::vector<double> weights;  ///< One for each option, or none if they are equally likely.

  bool operator==(const Choice&) const;
};

/// An object with a member for each parameter, in order.
struct Group {
  std::vector<Parameter> parameters;

  bool operator==(const Group&) const;
};

/// An integer from `low` to `high`, both included.
struct Integers {
  std::int64_t low = 0;
  std::int64_t high = 0;

  bool operator==(const Integers&) const = default;
};

/// Rounds a drawn number to the nearest multiple of `size`, with ties to even.
struct Step {
  double size = 1;
  bool clip = false;     ///< A multiple outside a uniform range becomes the bound that it passed.
  bool integer = false;  ///< The trial receives `10`, not `10.0`.
  /// Steps count from a uniform range's `low`, not from 0, and the ends are as likely as the rest.
  bool from_low = false;

  bool operator==(const Step&) const = default;
};

/// A number between `low` and `high`. With `log` it is its logarithm that is uniform.
struct Uniform {
  double low = 0;
  double high = 1;
  bool log = false;
  std::optional<Step> step;

  bool operator==(const Uniform&) const = default;
};

/// A normal number. With `log`, `mu` and `sigma` describe its logarithm.
struct Normal {
  double mu = 0;
  double sigma = 1;
  bool log = false;
  std::optional<Step> step;

  bool operator==(const Normal&) const = default;
};

/// A number between 0 and 1, with a beta distribution.
struct Beta {
  double a = 1;
  double b = 1;
  std::optional<Step> step;

  bool operator==(const Beta&) const = default;
};

/// A number that is computed from other parameters, and is absent if one of them is.
struct Derived {
  std::string formula;  ///< As `Formula` reads it.

  bool operator==(const Derived&) const = default;
};

/// The values that a parameter can take, and how likely each is.
struct Domain {
  std::variant<Constant, Choice, Group, Integers, Uniform, Normal, Beta, Derived> kind;

  bool operator==(const Domain&) const = default;
};

/// Holds if another parameter is present, and has one of `values` or, with none, is a number in the bounds.
struct Condition {
  std::string name;                 ///< A dotted path, from the nearest group that has it.
  std::vector<std::string> values;  ///< As JSON. Numbers compare by value.
  std::optional<double> min;
  std::optional<double> max;

  bool operator==(const Condition&) const = default;
};

struct Parameter {
  std::string name;
  Domain domain;
  std::vector<Condition> when;  ///< A trial has the parameter only if all of these hold.

  bool operator==(const Parameter&) const = default;
};

using Space = Group;

/// Whether numbers can be drawn from the range. The message gives the cause and the mend.
Status check_range(const Integers& range);
Status check_range(const Uniform& range);
Status check_range(const Normal& range);
Status check_range(const Beta& range);

/// Checks every part of `space`, and the limits above. The message names the parameter.
Status check_space(const Space& space);

/// Whether some trial of a sound `space` could have all that the JSON object `text` states. Parameters may
/// be left out. The message names the parameter at fault.
Status check_point(const Space& space, std::string_view text);

}  // namespace gpuherd::search
