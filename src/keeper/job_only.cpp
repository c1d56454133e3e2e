#include "keeper/job_only.hpp"

#include "base/text.hpp"
#include "keeper/environment.hpp"

namespace gpuherd::keeper {
namespace {

/// The Python package's `sitecustomize` reads it too.
constexpr std::string_view list_name = "GPUHERD_JOB_ONLY";

}  // namespace

void offer_job_only(std::vector<std::string>& environment, std::string_view name, std::string_view value) {
  if (!value_in(environment, name).empty()) return;
  Environment(environment).set(name, value);
  make_job_only(environment, name);
}

void make_job_only(std::vector<std::string>& environment, std::string_view name) {
  const std::string list =
      strfmt("{} {}={}", value_in(environment, list_name), name, value_in(environment, name));
  Environment(environment).set(list_name, trim(list));
}

void drop_job_only(std::vector<std::string>& environment) {
  const std::string list(value_in(environment, list_name));
  if (list.empty()) return;
  for (const std::string_view entry : split(list, ' ')) std::erase(environment, entry);
  Environment(environment).unset(list_name);
}

}  // namespace gpuherd::keeper
