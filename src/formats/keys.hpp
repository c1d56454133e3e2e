#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "formats/field.hpp"

namespace gpuherd::formats {

/// A key as `Keys` compares it: in lower case, and without `_` or `-`.
std::string folded_key(std::string_view key);

/// Reads a mapping whose keys are fixed. The keys that the reader asks for are the known ones, and
/// `finish` reports the rest. Names are kept by reference, so pass literals.
class Keys {
 public:
  /// Reports a fault if `mapping` is not one, and then finds no keys.
  explicit Keys(const Field& mapping);

  /// The value of `name`, unless it is missing or null.
  std::optional<Field> take(std::string_view name);
  /// The same, and null is a value.
  std::optional<Field> take_any(std::string_view name);
  /// The same as `take`, and `finish` reports a missing one with `mend`.
  std::optional<Field> require(std::string_view name, std::string_view mend);
  /// Has `finish` report that a key is missing. Any of `names` would have done, and the first is shown.
  void expect(std::initializer_list<std::string_view> names, std::string_view mend);
  /// Reports `name`, if it is there, as not supported yet.
  void refuse(std::string_view name, std::string_view mend);
  /// Reports `name`, if it is there and was not taken, as a key that is spelled or placed otherwise.
  void redirect(std::string_view name, std::string_view mend);
  /// Accepts keys that have no effect.
  void ignore(std::initializer_list<std::string_view> names);

  /// What an unknown key draws. One that is nearly a known key is a fault in any case.
  enum class Unknown { fault, warning };

  /// Reports unknown keys, and missing ones that no unknown key is a misspelling of.
  void finish(Unknown unknown = Unknown::fault);

 private:
  struct Member {
    Field field;
    std::string folded;
    bool taken = false;
  };
  struct Missing {
    std::vector<std::string_view> names;
    std::string mend;
  };

  void report_unknown(const Field& field, Unknown unknown);

  Field mapping_;
  std::vector<Member> members_;
  std::vector<std::string_view> known_;
  std::vector<std::string_view> ignored_;
  std::vector<Missing> missing_;
};

}  // namespace gpuherd::formats
