#pragma once

#include <optional>
#include <string>
#include <string_view>

// A proposal's memo is a line of counts, such as `bracket=4 rung=1 from=17`. Each layer of a sampler
// reads its own keys and passes over the rest. Memos are stored, so a key keeps its meaning.

namespace gpuherd::search {

std::string with_note(std::string memo, std::string_view key, int count);

/// Nothing if the memo has no count for `key`.
std::optional<int> note_in(std::string_view memo, std::string_view key);

}  // namespace gpuherd::search
