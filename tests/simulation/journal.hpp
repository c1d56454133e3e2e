#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <string>

namespace gpuherd::simulation {

/// How often each kind of thing has happened.
using Tally = std::map<std::string, std::int64_t, std::less<>>;

/// The latest happenings of a run, for the report of its failure.
class Journal {
 public:
  /// If `verbose`, each is also printed as it happens.
  explicit Journal(bool verbose) : verbose_(verbose) {}

  void add(std::string line);
  void print() const;

 private:
  bool verbose_;
  std::deque<std::string> lines_;
};

}  // namespace gpuherd::simulation
