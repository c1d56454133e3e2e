#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "search/config.hpp"

// A trial's parameters are a point of the space, followed by what its method adds: a budget, checkpoint
// folders, a seed.

namespace gpuherd::search {

constexpr std::string_view load_folder_name = "load_checkpoint_dir";
constexpr std::string_view save_folder_name = "save_checkpoint_dir";

/// The domain of a trial's point: the space, or for a batch its one choice.
Domain root_of(const Config& config);

/// Whether trials get budgets and promotions.
bool has_brackets(const Config& config);

/// In the order that they have in a trial's parameters.
std::vector<std::string> added_names(const Config& config);

/// `object` with one more member. Both are as `json_text` writes them, and `name` is new.
std::string with_member(std::string_view object, std::string_view name, std::string_view value);

/// `params` without these members. Text that is not a JSON object stays as it is.
std::string without_members(std::string_view params, std::span<const std::string> names);

}  // namespace gpuherd::search
