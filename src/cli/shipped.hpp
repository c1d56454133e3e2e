#pragma once

#include <string_view>

// The files of share/, for those who have only the binary.

namespace gpuherd::cli::shipped {

extern const std::string_view bash_completion;
extern const std::string_view zsh_completion;
extern const std::string_view fish_completion;
extern const std::string_view manual_template;
extern const std::string_view sweep_schema;

}  // namespace gpuherd::cli::shipped
