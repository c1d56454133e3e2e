#include "keeper/clean_up.hpp"

#include <fcntl.h>

#include <string>
#include <thread>
#include <variant>
#include <vector>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "keeper/container.hpp"
#include "keeper/ending.hpp"
#include "keeper/engine.hpp"
#include "keeper/harvest.hpp"
#include "keeper/record_format.hpp"
#include "keeper/scratch.hpp"

namespace gpuherd::keeper {
namespace {

/// How far the dead keeper had come.
struct History {
  bool other_boot = false;
  std::string engine;
  bool stopping = false;
  std::optional<Exited> exited;
  bool clean = false;
  Reported reported;

  void add(const Entry& entry) {
    if (const auto* placed = std::get_if<Placed>(&entry)) other_boot = placed->boot != boot_id();
    if (const auto* started = std::get_if<Started>(&entry)) engine = started->engine;
    stopping |= std::holds_alternative<Stopping>(entry);
    if (const auto* end = std::get_if<Exited>(&entry)) exited = *end;
    clean |= std::holds_alternative<Clean>(entry);
  }
};

Result<History> read_history(const std::string& record) {
  History history;
  RecordReader reader(record);
  while (!reader.at_end()) {
    const std::vector<std::string> lines = GPUHERD_TRY(reader.read_lines());
    for (const std::string& line : lines) {
      history.reported.count(line);
      if (const std::optional<Entry> entry = GPUHERD_TRY(parse_entry(line))) history.add(*entry);
    }
  }
  return history;
}

/// The setting may have changed since, so the engine that the record names comes first.
void clean_up_container(const Order& order, const std::string& recorded_engine, Recorder& recorder) {
  const std::string& named = recorded_engine.empty() ? order.container->engine : recorded_engine;
  if (const Result<container::Engine> engine = find_engine(named, order.environment))
    remove_abandoned_container(*engine, order, order.kill_grace, recorder);
}

void report_the_rest(const Order& order, const Spool& spool, Recorder& recorder, const History& history,
                     Clean& clean) {
  const Result<Fd> log = open_file(spool.log(order.key), O_RDONLY);
  Harvest harvest(order, spool, log ? log->get() : -1, recorder, history.reported);
  while (const std::optional<Instant> again = harvest.drain(steady_now()))
    std::this_thread::sleep_until(*again);
  harvest.finish(clean, history.exited && history.exited->in_good_order());
}

}  // namespace

void clean_up(const Order& order, const Spool& spool, Recorder& recorder) {
  const Result<History> history = read_history(spool.live_record(order.key));
  if (history && history->clean) return recorder.close();
  recorder.close_torn_line();

  if (order.container) clean_up_container(order, history ? history->engine : "", recorder);
  Clean clean;
  if (!history || !history->other_boot) {
    const std::vector<Process> found = end_marked(order.mark, order.kill_grace);
    if (history && history->exited && !history->stopping) note_leftovers(found, clean);
  }
  remove_scratch(order.scratch);
  // With no telling what the record holds already, any report could be a double.
  if (history) report_the_rest(order, spool, recorder, *history, clean);
  clean.at = wall_now();
  recorder.add(clean);
  recorder.close();
}

}  // namespace gpuherd::keeper
