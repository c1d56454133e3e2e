#pragma once

#include <map>
#include <set>
#include <string>

#include "core/card_account.hpp"

namespace gpuherd::core {

/// The books of this machine: what the driver last said, and what each running job was promised.
class Machine {
 public:
  Machine(int cpus, Bytes mem, Quota quota = {}) : cpus_(cpus), mem_(mem), quota_(quota) {}

  void set_queues(std::shared_ptr<const Queues> queues) { queues_ = std::move(queues); }

  void occupy(JobId job, Demand demand, std::vector<Grant> gpus);
  /// Changes what a running job is promised on the cards that it has.
  void regrant(JobId job, std::vector<Grant> gpus) { holdings_.at(job).gpus = std::move(gpus); }
  void release(JobId job, Instant now);

  /// A reading begins. It will say nothing certain of a card that a job leaves before it ends.
  void begin_reading() { vacated_.clear(); }
  void observe(Reading reading, Instant now);
  void stall();

  /// Whether no job has left any of these cards since the last reading began.
  [[nodiscard]] bool settled(const std::vector<Grant>& gpus) const;

  /// It points into the last reading, so it must not be kept.
  [[nodiscard]] Resources resources() const;
  [[nodiscard]] const Queues& queues() const { return *queues_; }
  [[nodiscard]] const Driver& driver() const { return reading_.driver; }
  [[nodiscard]] std::optional<Bytes> available_ram() const { return reading_.available_ram; }

  [[nodiscard]] std::size_t card_count() const { return reading_.cards.size(); }
  [[nodiscard]] bool has_jobs() const { return !holdings_.empty(); }
  [[nodiscard]] std::vector<JobId> jobs() const;
  [[nodiscard]] const Demand& demand_of(JobId job) const { return holdings_.at(job).demand; }

  /// The most that `job` holds on any one of its cards, where that can be told.
  [[nodiscard]] std::optional<Bytes> use_of(JobId job) const;

  /// "GPU 1: why", for the first of these cards that has failed.
  [[nodiscard]] std::optional<std::string> fault_among(const std::vector<Grant>& gpus) const;

 private:
  struct Holding {
    Demand demand;
    std::vector<Grant> gpus;
  };

  int cpus_;
  Bytes mem_;
  Quota quota_;
  std::shared_ptr<const Queues> queues_;
  Reading reading_;
  std::map<JobId, Holding> holdings_;
  std::map<std::string, CardAccount> accounts_;  ///< By UUID.
  std::set<std::string> vacated_;
  bool pids_match_ = false;
  Instant last_release_;
};

}  // namespace gpuherd::core
