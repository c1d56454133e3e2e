#pragma once

#include <memory>
#include <string>

#include "machine.hpp"

namespace gpuherd::sim {

/// The variable that names the state file.
constexpr const char* state_variable = "GPUHERD_SIM_STATE";

/// The machine, mapped from the file that every process of one simulation shares.
class StateFile {
 public:
  /// Nothing if the file is missing, or is not a state file of this build.
  static std::unique_ptr<StateFile> open(const char* path);
  /// Makes a machine with no cards. Nothing, with `errno` set, if the file cannot be made.
  static std::unique_ptr<StateFile> create(const char* path);
  ~StateFile();
  StateFile(const StateFile&) = delete;
  StateFile& operator=(const StateFile&) = delete;

  /// For the machine's atomic members, and those that do not change.
  Machine& unlocked();

 private:
  friend class Transaction;
  struct Layout;

  StateFile(std::string path, int fd, Layout* layout) : path_(std::move(path)), fd_(fd), layout_(layout) {}

  std::string path_;
  int fd_;
  Layout* layout_;
};

/// Holds the machine's lock, which passes on if its holder is killed. The machine is up to date:
/// what belonged to processes that have ended is gone.
class Transaction {
 public:
  explicit Transaction(StateFile& file);
  ~Transaction();
  Transaction(const Transaction&) = delete;
  Transaction& operator=(const Transaction&) = delete;

  Machine& operator*() const { return file_.unlocked(); }
  Machine* operator->() const { return &file_.unlocked(); }

  struct Seat {
    Client* client = nullptr;
    /// A real client lives for as long as this descriptor is open. The kernel closes it at exit,
    /// before the process becomes a zombie, just as it closes a real card's device node.
    int lease = -1;
  };

  /// A blank client, still vacant. None if there are `max_clients` already.
  [[nodiscard]] Seat take_seat() const;

 private:
  void sweep() const;

  StateFile& file_;
};

}  // namespace gpuherd::sim
