#pragma once

#include <map>
#include <string>

#include "base/bytes.hpp"
#include "code/git.hpp"

namespace gpuherd::code {

/// The most that a snapshot holds. Folders and links to data count as files.
constexpr std::size_t max_snapshot_files = 20'000;
constexpr Bytes max_snapshot_size = 256_MiB;

struct Item {
  enum class Kind {
    folder,  ///< It has code in it.
    file,
    link,
    data,  ///< Anything else: ignored, empty, or no file at all. The snapshot links to it.
  };

  Kind kind = Kind::data;
  Bytes size;
  /// For a file: a command that names it by its absolute path means to read it, not to write it.
  bool is_input = false;
};

/// By path from the top of the checkout, so a folder comes before what is in it.
using Inventory = std::map<std::string, Item>;

/// What a snapshot of the checkout at `top` is made of. It has `job_folder`, and nothing of `state_folder`;
/// all three have their links resolved. Past a limit, the error says what to ignore.
Result<Inventory> take_inventory(const std::string& top, const std::string& job_folder,
                                 const std::string& state_folder, const Git& git);

}  // namespace gpuherd::code
