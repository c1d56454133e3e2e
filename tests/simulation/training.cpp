#include "simulation/training.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <csignal>

#include "base/files.hpp"
#include "base/json.hpp"
#include "cap/state.hpp"
#include "keeper/environment.hpp"
#include "simulation/cards.hpp"

namespace gpuherd::simulation {
namespace {

constexpr int steps_to_full_size = 3;

/// A trial's size grows with its parameter.
Bytes need_of(const Program& program, const keeper::Order& order) {
  const std::string_view params = keeper::value_in(order.environment, "GPUHERD_PARAMS");
  if (params.empty()) return program.memory;
  return program.memory + Bytes{(128_MiB).count * Json::parse(params).at("width").get<int>()};
}

}  // namespace

Training::Training(const Program& program, const keeper::Order& order, std::string cap_file)
    : program_(program),
      mark_(order.mark),
      cap_file_(std::move(cap_file)),
      pid_(Cards::get().new_pid()),
      need_(need_of(program, order)),
      loss_(dice().between(100, 999)) {
  for (const auto& [index, uuid] : order.cards) cards_.push_back(index);
}

Training::~Training() { Cards::get().release(pid_); }

Duration Training::step_time() const {
  const int rivals = cards_.empty() ? 0 : Cards::get().rivals_of(pid_, cards_[0]);
  return std::chrono::round<Duration>(paced(program_.step) * (1 + rivals * program_.drag));
}

void Training::set_suspended(bool suspended) const {
  Cards::get().set_load(pid_, suspended ? 0 : program_.load);
}

std::optional<Training::End> Training::step() {
  for (const int card : cards_) {
    if (Cards::get().devices.at(static_cast<std::size_t>(card)).fault)
      return End{.code = 1, .last_line = "CUDA error: unspecified launch failure"};
  }
  if (steps_done_ < steps_to_full_size && !allocate({need_.count / steps_to_full_size}))
    return End{.code = 1, .last_line = "CUDA out of memory", .out_of_gpu_memory = true};
  loss_ -= 1;
  if (++steps_done_ < program_.steps) return std::nullopt;
  if (program_.vice == Program::Vice::fails)
    return End{.code = dice().between(1, 99), .last_line = "KeyError"};
  if (program_.vice == Program::Vice::fills_ram) return End{.signal = SIGKILL, .killed_for_ram = true};
  return End{.code = 0};
}

bool Training::allocate(Bytes wanted) {
  const Result<Fd> file = open_file(cap_file_, O_RDWR);
  cap::Header cap{};
  const bool capped = file && ::pread(file->get(), &cap, sizeof cap, 0) == sizeof cap;

  std::optional<std::int64_t> refusing_limit;
  for (std::size_t place = 0; place < cards_.size() && !refusing_limit; ++place) {
    const std::int64_t limit = capped ? cap.limits.at(place).load() : cap::no_limit;
    if (limit != cap::no_limit && (held_ + wanted).count > limit) {
      refusing_limit = limit;
    } else if (!Cards::get().hold(cards_[place], {.pid = pid_,
                                                  .memory = held_ + wanted,
                                                  .utilization = program_.load,
                                                  .visible = true,
                                                  .own_account = true,
                                                  .name = std::string(program_.name),
                                                  .mark = mark_})) {
      refusing_limit = cap::no_limit;
    }
  }

  cap::Record& record = cap.record;
  if (refusing_limit) {
    record.last_written = record.failures = 1;
    record.slots[1].wanted = wanted.count;
    record.slots[1].held = held_.count;
    record.slots[1].limit = *refusing_limit;
  } else {
    held_ += wanted;
  }
  record.used = 1;
  record.peak = held_.count;
  if (capped) GPUHERD_CHECK(::pwrite(file->get(), &cap, sizeof cap, 0) == sizeof cap);
  return !refusing_limit;
}

}  // namespace gpuherd::simulation
