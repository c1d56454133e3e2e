// gpuherd-sim: sets up the simulated machine, and shows it.

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <vector>

#include "base/files.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "device_nodes.hpp"
#include "settings.hpp"
#include "state_file.hpp"

namespace gpuherd::sim {
namespace {

constexpr const char* usage = R"(Sets up simulated GPUs, in the file that GPUHERD_SIM_STATE names.

  gpuherd-sim init SIZE... [KEY=VALUE...]   one card for each size, all with these settings
  gpuherd-sim set CARD KEY=VALUE...         changes a card
  gpuherd-sim set driver KEY=VALUE...       changes the driver
  gpuherd-sim foreign CARD [KEY=VALUE...]   adds someone else's process, and prints its pid; 0:1 is an instance
  gpuherd-sim end PID                       removes that process
  gpuherd-sim show                          prints the machine as JSON

Card     name=TEXT  memory=SIZE  reserve=SIZE  context=SIZE  release=TIME  speed=N  switch=N  nvlink=N
         mode=shared|exclusive|prohibited  xid=N  and, as yes or no: mig unified lost denied garbage
         instances=none|SIZE,SIZE,...  where - leaves a place empty, and SIZExN makes N that share SIZE
         unsupported=none|memory,reserve,utilization,processes,process-memory,process-utilization
Driver   init=ok|mismatch|not-loaded|blocked|unknown  hang=yes|no  crash=yes|no  version=TEXT
         processes=listed|hidden  pid-offset=N
Foreign  memory=SIZE  load=PERCENT  kind=compute|graphics|both|mps  pid=N

Example:
  export GPUHERD_SIM_STATE=$PWD/cards LD_LIBRARY_PATH=$PWD/build/sim
  gpuherd-sim init 24G 24G
  gpuherd-sim foreign 0 memory=18G load=90
  gpuherd-sim set 1 lost=yes
)";

/// Beyond the kernel's highest pid, so that no real process is taken for an invented one.
constexpr int first_invented_pid = 5'000'000;

Result<int> card_index(const Machine& machine, std::string_view word) {
  const std::optional<std::int64_t> index = parse_integer(word);
  if (index && *index >= 0 && *index < machine.card_count) return static_cast<int>(*index);
  return bad_input("there is no card '{}': the machine has {}", printable(word),
                   counted(machine.card_count, "card"));
}

/// Of a card, or of a MIG instance such as `0:1`.
Result<int> slot_named(const Machine& machine, std::string_view word) {
  const std::size_t colon = word.find(':');
  const int card = GPUHERD_TRY(card_index(machine, word.substr(0, colon)));
  if (colon == std::string_view::npos) return card;
  for (const int slot : machine.instances(card)) {
    if (instance_number(slot) == parse_integer(word.substr(colon + 1))) return slot;
  }
  return bad_input("there is no instance '{}'", printable(word));
}

/// The same in every run, and unique from its first letter on.
std::string uuid_for(int index) { return strfmt("GPU-{0:x}51a7ed0-0000-4000-8000-{0:012x}", index); }

/// Nodes that exist are kept, since a process may be opening them.
Status make_nodes(const std::string& folder, std::size_t card_count) {
  if (::mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) return os_failure("cannot create {}", folder);
  const auto make = [&](const auto& suffix) {
    return open_file(strfmt("{}/nvidia{}", folder, suffix), O_RDONLY | O_CREAT, 0666);
  };
  for (std::size_t minor = 0; minor < card_count; ++minor) GPUHERD_TRY(make(minor));
  GPUHERD_TRY(make("ctl"));
  return {};
}

Status init(Machine& machine, Words words) {
  const auto is_setting = [](std::string_view word) { return word.find('=') != std::string_view::npos; };
  const Words sizes(words.begin(), std::ranges::find_if(words, is_setting));
  if (sizes.size() > max_cards) return bad_input("a simulated machine has at most {} cards", max_cards);

  GPUHERD_TRY(make_nodes(node_folder(std::getenv(state_variable)), sizes.size()));
  std::construct_at(&machine);
  for (const std::string_view size : sizes) {
    const int index = machine.card_count;
    const Bytes total = GPUHERD_TRY(parse_bytes(size));
    Card& card = machine.card_slots[index];
    card.uuid = Text(uuid_for(index));
    card.name = Text(strfmt("Simulated GPU {}", total));
    card.total_bytes = total.count;
    GPUHERD_TRY(configure_card(machine, index, words.subspan(sizes.size())));
    ++machine.card_count;
  }
  return {};
}

Status set(Machine& machine, std::string_view target, Words settings) {
  if (target == "driver") return configure_driver(machine.driver, settings);
  return configure_card(machine, GPUHERD_TRY(card_index(machine, target)), settings);
}

Result<std::string> add_foreign(const Transaction& machine, std::string_view card, Words settings) {
  const int index = GPUHERD_TRY(slot_named(*machine, card));
  const auto [client, lease] = machine.take_seat();
  if (client == nullptr) return failure("a simulated machine has at most {} processes", max_clients);
  ::close(lease);
  client->foreign = true;
  client->card = index;
  client->pid = first_invented_pid + static_cast<int>(client - machine->clients.data());
  GPUHERD_TRY(configure_foreign(*client, settings));
  if (const Bytes free{machine->free_bytes(index)}; Bytes{client->bytes} > free) {
    return failure("card {} has only {} free", card, free);
  }
  client->phase = Client::Phase::live;
  machine->note_peaks(index);
  return strfmt("{}\n", client->pid);
}

Status end_foreign(Machine& machine, std::string_view pid) {
  bool found = false;
  for (Client& client : machine.clients) {
    if (client.phase != Client::Phase::live || !client.foreign || client.pid != parse_integer(pid)) continue;
    machine.retire(client);
    found = true;
  }
  if (!found) return bad_input("no foreign process has the pid '{}'", printable(pid));
  return {};
}

Json card_json(const Machine& machine, int index) {
  Json processes = Json::array();
  for (const Client& client : machine.clients) {
    if (!client.is_on(index)) continue;
    processes.push_back({{"pid", client.pid},
                         {"bytes", client.bytes},
                         {"utilization", percent(client.load_now(Clock::now()))},
                         {"foreign", client.foreign}});
  }
  const Card& card = machine.card_slots[index];
  return {{"index", is_instance(index) ? instance_number(index) : index},
          {"uuid", card.uuid.view()},
          {"name", card.name.view()},
          {"total_bytes", card.total_bytes},
          {"used_bytes", machine.used_bytes(index)},
          {"free_bytes", machine.free_bytes(index)},
          {"utilization", machine.utilization(index)},
          {"processes", processes},
          {"failed_allocations", card.tally.failed_allocations},
          {"contexts_opened", card.tally.contexts_opened},
          {"peak_contexts", card.tally.peak_contexts},
          {"peak_used_bytes", card.tally.peak_used_bytes}};
}

std::string show(const Machine& machine) {
  Json cards = Json::array();
  for (int index = 0; index < machine.card_count; ++index) {
    Json& card = cards.emplace_back(card_json(machine, index));
    for (const int slot : machine.instances(index)) card["instances"].push_back(card_json(machine, slot));
  }
  return json_text({{"nvml_calls", machine.driver.nvml_calls.load()}, {"cards", cards}}, 2) + "\n";
}

Result<std::unique_ptr<StateFile>> open_state(bool create) {
  const char* path = std::getenv(state_variable);
  if (path == nullptr) return bad_input("set {} to the path of a file for the machine", state_variable);
  // A file that is in use is kept, so that its users see the new cards.
  if (auto file = StateFile::open(path)) return file;
  if (!create) return failure("{} holds no simulated machine; make one with `gpuherd-sim init 24G`", path);
  if (auto file = StateFile::create(path)) return file;
  return os_failure("cannot create {}", path);
}

/// What to print. That waits until the lock is released, since the reader may be slow.
Result<std::string> run(std::string_view verb, Words words) {
  const std::unique_ptr<StateFile> file = GPUHERD_TRY(open_state(verb == "init"));
  const Transaction machine(*file);
  if (verb == "show" && words.empty()) return show(*machine);
  if (verb == "foreign" && !words.empty()) return add_foreign(machine, words[0], words.subspan(1));
  if (verb == "init") {
    GPUHERD_TRY(init(*machine, words));
  } else if (verb == "set" && words.size() >= 2) {
    GPUHERD_TRY(set(*machine, words[0], words.subspan(1)));
  } else if (verb == "end" && words.size() == 1) {
    GPUHERD_TRY(end_foreign(*machine, words[0]));
  } else {
    return bad_input("that is not a whole command; see `gpuherd-sim --help`");
  }
  return std::string();
}

}  // namespace
}  // namespace gpuherd::sim

int main(int argc, char** argv) {
  using namespace gpuherd;
  const std::vector<std::string_view> words(argv + 1, argv + argc);
  if (words.empty() || std::ranges::count(words, "--help") > 0) {
    std::fputs(sim::usage, words.empty() ? stderr : stdout);
    return words.empty() ? 2 : 0;
  }
  const Result<std::string> output = sim::run(words[0], sim::Words(words).subspan(1));
  if (!output) {
    std::fprintf(stderr, "gpuherd-sim: %s\n", output.error().message.c_str());
    return output.error().kind == Error::Kind::bad_input ? 2 : 1;
  }
  std::fputs(output->c_str(), stdout);
}
