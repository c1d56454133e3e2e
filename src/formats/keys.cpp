#include "formats/keys.hpp"

#include <algorithm>
#include <utility>

#include "base/text.hpp"

namespace gpuherd::formats {

std::string folded_key(std::string_view key) {
  std::string folded = lowercase(key);
  std::erase_if(folded, [](char letter) { return letter == '_' || letter == '-'; });
  return folded;
}

Keys::Keys(const Field& mapping) : mapping_(mapping) {
  for (const Field& field : mapping.members().value_or(std::vector<Field>())) {
    members_.push_back({field, folded_key(field.key())});
  }
}

std::optional<Field> Keys::take_any(std::string_view name) {
  known_.push_back(name);
  const std::string folded = folded_key(name);
  std::optional<Field> found;
  for (Member& member : members_) {
    if (member.folded != folded) continue;
    member.taken = true;
    if (found) {
      member.field.fault("this is the same key as {} on line {}; remove one of the two", found->key(),
                         found->place().line);
    } else {
      found = member.field;
    }
  }
  return found;
}

std::optional<Field> Keys::take(std::string_view name) {
  std::optional<Field> field = take_any(name);
  return field && field->is_null() ? std::nullopt : field;
}

std::optional<Field> Keys::require(std::string_view name, std::string_view mend) {
  std::optional<Field> field = take(name);
  if (!field) expect({name}, mend);
  return field;
}

void Keys::expect(std::initializer_list<std::string_view> names, std::string_view mend) {
  missing_.push_back({names, std::string(mend)});
}

void Keys::refuse(std::string_view name, std::string_view mend) {
  if (const auto field = take(name)) field->fault("{} is not supported yet; {}", name, mend);
  ignored_.push_back(name);
}

void Keys::redirect(std::string_view name, std::string_view mend) {
  const std::string folded = folded_key(name);
  for (Member& member : members_) {
    if (member.folded == folded && !std::exchange(member.taken, true))
      member.field.fault("unknown key; {}", mend);
  }
}

void Keys::ignore(std::initializer_list<std::string_view> names) {
  for (const std::string_view name : names) take_any(name);
  ignored_.insert(ignored_.end(), names);
}

void Keys::report_unknown(const Field& field, Unknown unknown) {
  std::vector<std::string> folded(known_.size());
  std::ranges::transform(known_, folded.begin(), folded_key);
  const std::vector<std::string_view> candidates(folded.begin(), folded.end());
  if (const auto nearest = nearest_spelling(folded_key(field.key()), candidates)) {
    const std::string_view meant = known_[std::ranges::find(folded, *nearest) - folded.begin()];
    std::erase_if(missing_,
                  [&](const Missing& missing) { return std::ranges::count(missing.names, meant) > 0; });
    field.fault("unknown key; did you mean {}?", meant);
  } else if (unknown == Unknown::warning) {
    field.warn("unknown key; it is ignored");
  } else {
    std::vector<std::string> useful;
    for (const std::string_view name : known_) {
      if (std::ranges::count(ignored_, name) == 0) useful.emplace_back(name);
    }
    field.fault("unknown key; remove it{}", useful.empty() ? "" : ", or use " + listed(useful, "or"));
  }
}

void Keys::finish(Unknown unknown) {
  if (!mapping_.is_mapping() && !mapping_.is_null()) return;
  for (const Member& member : members_) {
    if (!member.taken) report_unknown(member.field, unknown);
  }
  for (const auto& [names, mend] : missing_) {
    Place place = mapping_.place();
    place.key += strfmt("{}{}", place.key.empty() ? "" : ".", names.front());
    mapping_.report().fault(place, "this key is missing or empty; " + mend);
  }
}

}  // namespace gpuherd::formats
