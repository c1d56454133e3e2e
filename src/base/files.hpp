#pragma once

#include <sys/types.h>

#include <string>
#include <string_view>

#include "base/fd.hpp"

namespace gpuherd {

/// `open(2)`, closed on exec. A file that it creates is private to the account.
Result<Fd> open_file(const std::string& path, int flags, mode_t mode = 0600);

/// The whole file. More than `limit` bytes is an error with the code EFBIG.
Result<std::string> read_file(const std::string& path, std::size_t limit);

/// Creates or replaces a file that only the account can read.
Status write_file(const std::string& path, std::string_view content);

bool is_folder(const std::string& path);

/// Creates a private folder and any missing parents. One that exists is left as it is.
Status make_folders(const std::string& path);

}  // namespace gpuherd
