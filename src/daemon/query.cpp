#include "daemon/query.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace gpuherd::daemon {

Query::Query(const Call& call, std::initializer_list<std::string_view> known) : fields_(call.query) {
  for (const auto& [key, value] : fields_) {
    if (std::ranges::count(known, key) == 0)
      throw Refusal{bad_input("the query cannot have {}={}", shown(key), shown(value))};
  }
}

std::optional<std::string_view> Query::text(std::string_view key) const {
  const auto found = fields_.find(key);
  return found == fields_.end() ? std::nullopt : std::optional<std::string_view>(found->second);
}

std::string_view Query::required(std::string_view key) const {
  if (const std::optional<std::string_view> value = text(key)) return *value;
  throw Refusal{bad_input("the query must have {}", key)};
}

std::optional<std::int64_t> Query::number(std::string_view key, std::int64_t least, std::int64_t most) const {
  const std::optional<std::string_view> value = text(key);
  if (!value) return std::nullopt;
  if (const std::optional<std::int64_t> parsed = parse_integer(*value);
      parsed && *parsed >= least && *parsed <= most)
    return parsed;
  throw Refusal{bad_input("the query cannot have {}={}; give a whole number from {}{}", key, shown(*value),
                          least, most == INT64_MAX ? "" : strfmt(" to {}", most))};
}

bool Query::flag(std::string_view key) const {
  const std::optional<std::string_view> value = text(key);
  return value && value != "0" && value != "false";
}

std::optional<core::JobState> Query::state() const {
  const std::optional<std::string_view> name = text("state");
  return name ? std::optional(need(core::parse_job_state(*name))) : std::nullopt;
}

core::JobId job_id_from(std::string_view text) {
  if (const std::optional<core::JobId> id = core::parse_job_id(text)) return *id;
  throw Refusal{bad_input("'{}' is not a job's id; those are 1, 2…", shown(text))};
}

core::SweepId sweep_id_from(std::string_view text) {
  if (const std::optional<core::SweepId> id = core::parse_sweep_id(text)) return *id;
  throw Refusal{bad_input("'{}' is not a sweep's id; those are s1, s2…", shown(text))};
}

}  // namespace gpuherd::daemon
