#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string_view>

#include "daemon/call.hpp"

namespace gpuherd::daemon {

/// The query of a request. Each function refuses what it cannot take.
class Query {
 public:
  /// It may have no key but those `known`.
  Query(const Call& call, std::initializer_list<std::string_view> known);

  [[nodiscard]] std::optional<std::string_view> text(std::string_view key) const;
  [[nodiscard]] std::string_view required(std::string_view key) const;
  [[nodiscard]] std::optional<std::int64_t> number(std::string_view key, std::int64_t least = 0,
                                                   std::int64_t most = INT64_MAX) const;
  [[nodiscard]] bool flag(std::string_view key) const;
  [[nodiscard]] std::optional<core::JobState> state() const;

 private:
  const Fields& fields_;
};

core::JobId job_id_from(std::string_view text);
core::SweepId sweep_id_from(std::string_view text);

}  // namespace gpuherd::daemon
