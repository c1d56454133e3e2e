#include "core/ids.hpp"

#include "base/text.hpp"

namespace gpuherd::core {
namespace {

template <typename Id>
std::optional<Id> parse_id(std::string_view digits) {
  const std::optional<std::int64_t> value = parse_integer(digits);
  if (!value || *value < 1) return std::nullopt;
  return Id{*value};
}

}  // namespace

std::string to_string(JobId id) { return std::to_string(number(id)); }

std::string to_string(SweepId id) { return "s" + std::to_string(number(id)); }

std::optional<JobId> parse_job_id(std::string_view text) { return parse_id<JobId>(text); }

std::optional<SweepId> parse_sweep_id(std::string_view text) {
  if (!text.starts_with('s') && !text.starts_with('S')) return std::nullopt;
  return parse_id<SweepId>(text.substr(1));
}

}  // namespace gpuherd::core
