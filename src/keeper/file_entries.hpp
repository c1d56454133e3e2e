#pragma once

#include <cstdint>

#include "output/report.hpp"

// What a record holds of a trial's metric files. A file is known by the digest of its path.

namespace gpuherd::keeper {

/// What `stat` shows of a file's content.
struct FileStamp {
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;

  bool operator==(const FileStamp&) const = default;
};

/// A file as it was before the attempt started.
struct OldFile {
  std::int64_t file = 0;
  FileStamp stamp;
  std::int64_t ending = 0;  ///< The digest of its last bytes.
};

struct FileReport {
  std::int64_t file = 0;
  std::int64_t row = 0;  ///< Its place among the file's reports, from 1.
  output::Report report;
};

}  // namespace gpuherd::keeper
