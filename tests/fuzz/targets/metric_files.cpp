#include <bit>

#include <boost/crc.hpp>

#include "base/text.hpp"
#include "fuzz/checks.hpp"
#include "fuzz/target.hpp"
#include "output/file_reader.hpp"

namespace gpuherd::fuzz {
namespace {

struct Harvest {
  std::vector<output::Report> reports;
  std::string problem;
};

Harvest harvest(std::string_view path, const std::vector<std::string_view>& pieces) {
  const output::Objective objective{.name = "val_acc", .step = "epoch", .others = {"loss"}};
  output::FileReader reader(path, objective);
  for (const std::string_view piece : pieces) reader.feed(piece);
  reader.finish(/*whole=*/true);
  Harvest found{reader.take_reports(), reader.problem()};
  check_reports(found.reports, objective);
  GPUHERD_CHECK(is_printable(found.problem));
  return found;
}

void check_metric_file(std::string_view path, std::string_view bytes) {
  const Harvest whole = harvest(path, {bytes});
  const Harvest cut = harvest(path, pieces_of(bytes));
  GPUHERD_CHECK(same_reports(cut.reports, whole.reports));
  GPUHERD_CHECK(cut.problem == whole.problem);
}

template <typename Integer>
std::string lowest_first(Integer number) {
  std::string bytes;
  for (; bytes.size() < sizeof number; number >>= 8) bytes += static_cast<char>(number);
  return bytes;
}

std::string with_checksum(std::string_view bytes) {
  boost::crc_optimal<32, 0x1EDC6F41, 0xFFFFFFFF, 0xFFFFFFFF, true, true> crc;
  crc.process_bytes(bytes.data(), bytes.size());
  const std::uint32_t masked = std::rotr(static_cast<std::uint32_t>(crc.checksum()), 15) + 0xA282EAD8;
  return std::string(bytes) + lowest_first(masked);
}

void check_event_file(std::string_view bytes) { check_metric_file("val/events.out.tfevents.1", bytes); }

/// No mutation keeps a checksum right, so this makes a sound record of each piece between tildes.
void check_events(std::string_view messages) {
  std::string file;
  for (const std::string_view message : split(messages, '~')) {
    if (!message.empty())
      file += with_checksum(lowest_first(std::uint64_t{message.size()})) + with_checksum(message);
  }
  check_event_file(file);
}

}  // namespace

Target metric_files() {
  return {{{"event_file", check_event_file},
           {"events", check_events},
           {"csv", [](std::string_view bytes) { check_metric_file("val/metrics.csv", bytes); }},
           {"json", [](std::string_view bytes) { check_metric_file("metrics.jsonl", bytes); }},
           {"unnamed", [](std::string_view bytes) { check_metric_file("log", bytes); }}},
          100'000};
}

}  // namespace gpuherd::fuzz
