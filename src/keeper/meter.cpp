#include "keeper/meter.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <ctime>
#include <utility>

#include "base/clock.hpp"
#include "keeper/memory.hpp"

namespace gpuherd::keeper {
namespace {

/// An empty job is over by then, and no job has filled any memory yet.
constexpr Duration oom_counter_delay = 10ms;

constexpr Duration first_usage_delay = 1s;
constexpr Duration min_usage_interval = 2s;
constexpr Duration max_usage_interval = 30s;
/// From this age on, only changes are recorded.
constexpr Duration settled_age = 1min;

constexpr Duration min_check_interval = 200ms;
/// Where measuring is slow, as for a huge job or on a crowded host, it takes 2% of a core at most.
constexpr int rest_per_work = 50;

/// Waiting for a core counts too, or no worker would be busy on a crowded host.
constexpr double busy_share = 0.5;

Duration own_cpu_time() { return Duration(std::clock()); }  // POSIX fixes its unit at a microsecond.

Duration duration_of(timeval time) { return std::chrono::seconds(time.tv_sec) + Duration(time.tv_usec); }

bool about_the_same(const Usage& a, const Usage& b) {
  return 50 * std::abs((a.ram - b.ram).count) <= a.ram.count &&
         std::abs(a.cores - b.cores) <= 0.05 * std::max(a.cores, 1.0) && a.busy_processes == b.busy_processes;
}

}  // namespace

Meter::Meter(Census census, std::optional<Bytes> limit, Recorder& recorder)
    : census_(std::move(census)),
      limit_(limit),
      recorder_(recorder),
      started_(steady_now()),
      next_check_(limit ? started_ + min_check_interval : Instant::max()),
      next_usage_(started_ + first_usage_delay),
      cpu_read_at_(started_) {}

void Meter::count_kills_machine_wide() {
  oom_counter_ = machine_oom_counter;
  oom_kills_ = read_oom_kills(oom_counter_);
}

Instant Meter::look(Instant now) {
  if (oom_counter_.empty()) {
    if (now < started_ + oom_counter_delay) return started_ + oom_counter_delay;
    oom_counter_ = oom_counter_path();
    oom_kills_ = read_oom_kills(oom_counter_);
  }
  if (now >= std::min(next_check_, next_usage_)) measure(now);
  return std::min(next_check_, next_usage_);
}

void Meter::measure(Instant now) {
  const Duration cpu_before = own_cpu_time();
  const bool usage_due = now >= next_usage_;
  if (const Result<std::vector<Process>> processes = census_()) {
    Bytes ram = measure_ram(*processes, usage_due ? Bytes{} : *limit_);
    // The sum is not taken at one instant: a page counts twice if its sharer exits in between.
    if (limit_ && ram > *limit_) ram = std::min(ram, measure_ram(*processes, *limit_));
    past_limit_ = limit_ && ram > *limit_;
    peak_ = std::max(peak_, ram);
    if (usage_due) record_usage(*processes, ram, now);
  }
  const Duration rest = rest_per_work * (own_cpu_time() - cpu_before);
  if (limit_) next_check_ = now + std::max(rest, min_check_interval);
  if (usage_due)
    next_usage_ =
        now + std::max(rest, std::clamp((now - started_) / 10, min_usage_interval, max_usage_interval));
}

/// Exact if it is above `of_interest`. Otherwise it may be too low, which spares the costly reading.
Bytes Meter::measure_ram(const std::vector<Process>& processes, Bytes of_interest) {
  Bytes at_least;
  Bytes at_most;
  for (const Process& process : processes) {
    const Resident resident = resident_of(process.pid);
    at_least = std::max(at_least, resident.held);
    at_most += resident.held;
    largest_files_ = std::max(largest_files_, resident.files);
  }
  if (at_most <= of_interest || at_least == at_most) return at_least;
  Bytes shares;
  for (const Process& process : processes) shares += share_of(process.pid).value_or(Bytes{});
  return std::max(shares, at_least);
}

void Meter::record_usage(const std::vector<Process>& processes, Bytes ram, Instant now) {
  const auto elapsed = std::max(now - std::exchange(cpu_read_at_, now), Duration(1)) * 1.0;
  Usage usage{.ram = ram};
  Duration cpu = reaped_cpu_;
  std::map<pid_t, Duration> demand_of;
  for (const Process& process : processes) {
    cpu += process.cpu + process.children_cpu;
    const Duration demand = process.cpu + time_in_line(process.pid);
    demand_of[process.pid] = demand;
    if ((demand - demand_of_[process.pid]) / elapsed > busy_share) ++usage.busy_processes;
  }
  // The time of a process that has ended is in nobody's count until it is reaped.
  cpu = std::max(cpu, cpu_);
  usage.cores = std::round(100 * ((cpu - cpu_) / elapsed)) / 100;
  cpu_ = cpu;
  demand_of_ = std::move(demand_of);

  if (processes.empty() || (now - started_ > settled_age && recorded_ && about_the_same(*recorded_, usage)))
    return;
  if (!recorder_.flush()) return;  // Nothing piles up while the disk is full.
  recorder_.add(usage);
  recorded_ = usage;
}

void Meter::on_reaped(const rusage& usage) {
  reaped_cpu_ += duration_of(usage.ru_utime) + duration_of(usage.ru_stime);
  largest_rss_ = std::max(largest_rss_, Bytes{std::int64_t{usage.ru_maxrss} * 1024});
}

void Meter::on_pause(Duration length) {
  cpu_read_at_ += length;
  next_usage_ += length;
}

void Meter::finish(bool foreign_sigkill, Clean& clean) const {
  // The kernel's own peak catches what came and went between two measurements.
  clean.peak_ram = std::max(peak_, excess(largest_rss_, largest_files_));
  clean.cpu_time = std::max(reaped_cpu_, cpu_);
  const bool worth_reading = foreign_sigkill && oom_kills_;
  clean.killed_for_ram = killed_for_ram(
      {foreign_sigkill, oom_kills_, worth_reading ? read_oom_kills(oom_counter_) : std::nullopt});
}

}  // namespace gpuherd::keeper
