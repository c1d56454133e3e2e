#include "exec/slurm/executor.hpp"

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <thread>

#include "exec/slurm/desk.hpp"

namespace gpuherd::exec {
namespace {

/// Taken early: once an upgrade has replaced the file, the link no longer names it.
std::string path_of_this_program() {
  std::error_code unknown;
  return std::filesystem::read_symlink("/proc/self/exe", unknown);
}

}  // namespace

struct SlurmExecutor::Office {
  Loop loop;
  std::optional<Desk> desk;
  std::jthread thread;
};

SlurmExecutor::SlurmExecutor(Loop& loop, std::string state_folder, const Terms& terms, Sink sink)
    : loop_(loop),
      state_folder_(std::move(state_folder)),
      binary_(path_of_this_program()),
      terms_(terms),
      sink_(std::move(sink)) {}

SlurmExecutor::~SlurmExecutor() {
  if (office_) office_->loop.post([&loop = office_->loop] { loop.stop(); });
}

Status SlurmExecutor::adopt(std::vector<core::Job>& unfinished) {
  std::vector<core::Job> ours;
  std::ranges::copy_if(unfinished, std::back_inserter(ours),
                       [](const core::Job& job) { return job.hand_over.has_value(); });
  if (!ours.empty()) open_office(std::move(ours));
  return {};
}

void SlurmExecutor::carry_out(const core::Effect& effect) {
  if (!office_) open_office({});
  office_->loop.post([&desk = *office_->desk, effect] { desk.carry_out(effect); });
}

void SlurmExecutor::open_office(std::vector<core::Job> adopted) {
  office_ = std::make_unique<Office>();
  const auto deliver = [this](std::vector<core::Event> events) {
    loop_.post([this, events = std::move(events)]() mutable {
      for (core::Event& event : events) sink_(std::move(event));
    });
  };
  office_->desk.emplace(office_->loop, state_folder_, binary_, terms_, deliver);
  office_->thread = std::jthread([&office = *office_, adopted = std::move(adopted)]() mutable {
    office.desk->adopt(std::move(adopted));
    office.loop.run();
  });
}

}  // namespace gpuherd::exec
