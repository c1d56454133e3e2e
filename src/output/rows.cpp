#include "output/rows.hpp"

#include <cmath>

#include "base/text.hpp"
#include "output/fields.hpp"
#include "output/origin.hpp"
#include "output/values.hpp"

namespace gpuherd::output {

const std::string* Rows::declared(std::string_view name) const {
  if (name.empty()) return nullptr;
  return same_name(name, objective_->name) ? &objective_->name : find_other(*objective_, name);
}

std::string Rows::labelled(std::string_view name) const {
  // `add_scalars("loss", {"val": …})` writes the tag `loss` in a folder called `loss_val`.
  const bool repeats_name = label_.size() > name.size() && label_[name.size()] == '_' &&
                            same_name(std::string_view(label_).substr(0, name.size()), name);
  return repeats_name ? label_ : std::string(label_).append("/").append(name);
}

void Rows::add(std::string_view name, Number number) {
  if (name.empty() || (name.size() > max_name_bytes && !is_declared(name))) return;
  const bool named_step = same_name(name, objective_->step);
  if (const auto rank = named_step ? std::optional<std::size_t>(0) : step_rank(name);
      rank && !is_declared(name)) {
    const bool gives_step = named_step || objective_->step.empty();
    if (!gives_step || !std::isfinite(number.amount) || (row_.step && *rank >= step_rank_)) return;
    row_.step = number.amount;
    step_rank_ = *rank;
    return;
  }
  const std::string full = labelled(name);
  const bool bare = !yields_ || names_a_split(name);
  const std::string* wanted = declared(full);
  if (wanted != nullptr) set_declared(row_.values, *wanted, number.value());
  if (bare && is_declared(name)) {
    set_declared(row_.values, *declared(name), number.value());
  } else if (wanted == nullptr) {
    set_value(row_.values, printable(bare ? name : full), number.value());
  }
}

void Rows::add_inner(std::string_view key, Number number) {
  if (is_declared(key) && !find_value(row_.values, key)) add(key, number);
}

void Rows::end_row(std::optional<double> step) {
  if (step) row_.step = step;
  if (!row_.values.empty()) reports_.push_back(std::move(row_));
  row_ = {};
}

void Rows::complain(std::string problem) {
  if (problem_.empty()) problem_ = std::move(problem);
}

}  // namespace gpuherd::output
