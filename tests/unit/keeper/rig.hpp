#pragma once

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <thread>
#include <variant>
#include <vector>

#include <gmock/gmock.h>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "keeper/processes.hpp"
#include "keeper/record.hpp"
#include "keeper/spawner.hpp"

namespace gpuherd::keeper {

/// Whether `condition` came true, given far more time than it needs.
inline bool eventually(const std::function<bool()>& condition) {
  for (const Instant deadline = steady_now() + 60s; !condition(); std::this_thread::sleep_for(3ms)) {
    if (steady_now() > deadline) return false;
  }
  return true;
}

/// A state folder and a real spawner, forked from the test. Helpers act on one attempt at a time.
class Rig : public testing::Test {
 protected:
  Rig() {
    EXPECT_TRUE(make_folders(spool.live_folder()));
    order.mark = random_mark();
  }

  ~Rig() override {
    spawner.reset();
    EXPECT_TRUE(eventually([&] {
      for (const Process& process : marked()) send_signals(process, {SIGKILL});
      return marked().empty();
    }));
    std::error_code ignored;
    std::filesystem::remove_all(folder, ignored);
  }

  static std::string make_temporary_folder() {
    std::string path = testing::TempDir() + "gpuherd-keeper-XXXXXX";
    return ::mkdtemp(path.data());
  }

  Result<pid_t> fork_spawner(int channel) {
    spawner_pid = ::fork();
    if (spawner_pid != 0) return spawner_pid;
    ::dup2(channel, role_channel);
    close_from(role_channel + 1);
    ::_exit(run_spawner());
  }

  [[nodiscard]] std::string record_path() const { return spool.live_record(order.key); }

  void start(std::vector<std::string> command) {
    order.command = std::move(command);
    const Fd record = *create_record(record_path(), {wall_now(), boot_id(), order.mark, {}});
    ASSERT_TRUE(spawner->send(order, record));
  }

  void start_script(const std::string& script) { start({"sh", "-c", script}); }

  /// Waits until the record is unlocked.
  void finish() {
    ASSERT_TRUE(eventually([&] { return claim_record(record_path())->has_value(); }));
  }

  void next_attempt() { ++order.key.attempt; }

  /// Waits until the attempt's keeper is not even a spare.
  void await_keepers_exit() const {
    ASSERT_TRUE(eventually([keeper = await<Started>().keeper] { return ::kill(keeper, 0) != 0; }));
  }

  void kill_keeper() {
    ASSERT_EQ(::kill(await<Started>().keeper, SIGKILL), 0);
    finish();
  }

  void clean_up() {
    Order cleaning = order;
    cleaning.clean_up_only = true;
    ASSERT_TRUE(spawner->send(cleaning, **claim_record(record_path())));
    finish();
  }

  [[nodiscard]] std::vector<Entry> entries() const {
    std::vector<Entry> all;
    for (RecordReader reader(record_path()); !reader.at_end();) {
      for (Entry& entry : *reader.read_more()) all.push_back(std::move(entry));
    }
    return all;
  }

  template <typename T>
  [[nodiscard]] std::vector<T> all() const {
    std::vector<T> found;
    for (const Entry& entry : entries()) {
      if (const T* wanted = std::get_if<T>(&entry)) found.push_back(*wanted);
    }
    return found;
  }

  template <typename T>
  [[nodiscard]] T await() const {
    if (!eventually([&] { return !all<T>().empty(); })) throw std::runtime_error("the entry never came");
    return all<T>().front();
  }

  [[nodiscard]] bool ends_clean() const {
    return all<Clean>().size() == 1 && std::holds_alternative<Clean>(entries().back());
  }

  [[nodiscard]] std::string path(const std::string& name) const { return folder + '/' + name; }
  [[nodiscard]] bool exists(const std::string& name) const { return std::filesystem::exists(path(name)); }
  void touch(const std::string& name) const { ASSERT_TRUE(write_file(path(name), "")); }
  void await_file(const std::string& name) const {
    ASSERT_TRUE(eventually([&] { return exists(name); })) << name;
  }

  [[nodiscard]] std::string log() const { return *read_file(spool.log(order.key), std::size_t{1} << 26); }
  [[nodiscard]] std::vector<Process> marked() const { return *list_marked(order.mark); }

  const std::string folder = make_temporary_folder();
  const Spool spool{folder};
  Order order{.key = {1234, 1}, .environment = {"PATH=/usr/bin:/bin"}, .folder = folder, .kill_grace = 100ms};
  pid_t spawner_pid = 0;
  std::optional<Spawner> spawner{std::in_place, folder,
                                 [this](int channel) { return fork_spawner(channel); }};
};

}  // namespace gpuherd::keeper
