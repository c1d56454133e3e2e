#pragma once

#include <string>
#include <vector>

#include "simulation/stage.hpp"

struct sqlite3_file;

namespace gpuherd::simulation {

/// What lies under SQLite. It takes time to sync, can be full, and loses in a power cut what was not synced.
class Disk : public Sole<Disk> {
 public:
  Disk();

  bool full = false;

  /// Follows a text that is about to be stored, until it is forgotten.
  void follow(const std::string& text) { followed_.try_emplace(text); }
  void forget(const std::string& text) { followed_.erase(text); }
  /// Whether a power cut would now lose it. False for one that is not followed.
  [[nodiscard]] bool could_lose(const std::string& text) const;

  /// The daemon must have gone.
  void lose_power();

 private:
  /// What one write has replaced.
  struct Overwritten {
    std::int64_t file_size = 0;
    std::int64_t offset = 0;
    std::string bytes;
  };

  struct Whereabouts {
    std::string file;  ///< The first that it was written to.
    bool synced = false;
  };

  static void install();
  int write(sqlite3_file* file, const void* bytes, int size, std::int64_t offset);
  int sync(sqlite3_file* file);

  std::map<std::string, Whereabouts> followed_;
  std::map<sqlite3_file*, std::string> names_;
  std::map<std::string, std::vector<Overwritten>> unsynced_;  ///< By the file's name.
};

}  // namespace gpuherd::simulation
