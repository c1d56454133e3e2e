#pragma once

#include <string_view>

// What interpreters and shells write about a program, as opposed to what the program writes.

namespace gpuherd::output {

/// `line` without the `[rank0]: ` that PyTorch puts before each line of a traceback.
std::string_view without_rank(std::string_view line);

/// Whether `line` is a traceback's `File "train.py", line 3, in main`.
bool is_stack_frame(std::string_view line);

/// The dotted name that `line` starts with, if a colon or nothing follows it as in `KeyError: 'lr'`.
std::string_view leading_type(std::string_view line);

/// Whether `type` ends as the names of exceptions do.
bool is_exception_name(std::string_view type);

/// Whether `type` is a launcher's exception, which only says that its child failed.
bool only_relays(std::string_view type);

/// Whether the numbers on `line` are quoted from code, not measured: it is a shell's trace, an exception,
/// a warning, or the source that either shows. `before` holds the lines before it, with their newlines.
bool is_diagnostic(std::string_view line, std::string_view before);

}  // namespace gpuherd::output
