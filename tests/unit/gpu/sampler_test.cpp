#include "gpu/sampler.hpp"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <string>
#include <vector>

#include <gmock/gmock.h>

#include "base/clock.hpp"
#include "base/files.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "gpu/simulated_machine.hpp"

namespace gpuherd::gpu {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

/// With this set, the child says its value in place of an answer; "flood" says far too much.
constexpr const char* babble_variable = "GPUHERD_TEST_BABBLE";

int babble(const std::string& text) {
  char request = 0;
  while (::read(role_channel, &request, 1) == 1) {
    if (!write_all(role_channel, text == "flood" ? std::string(20 << 20, ' ') : text)) break;
  }
  return 0;
}

/// Zombies too.
std::vector<pid_t> children() {
  std::vector<pid_t> pids;
  for (const auto& entry : std::filesystem::directory_iterator("/proc")) {
    const auto pid = static_cast<pid_t>(parse_integer(entry.path().filename().native()).value_or(0));
    siginfo_t info;
    if (pid > 0 && ::waitid(P_PID, pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0) pids.push_back(pid);
  }
  return pids;
}

class Sampling : public testing::Test, protected SimulatedMachine {
 protected:
  void SetUp() override {
    run("init 8G 24G");
    sampler.emplace(loop,
                    Sampler::Handlers{[this](Snapshot snapshot) { answers.push_back(std::move(snapshot)); },
                                      [this] { ++stalls; }});
  }

  void TearDown() override {
    ::unsetenv(babble_variable);
    sampler.reset();
    for (const pid_t child : children()) {
      ::kill(child, SIGKILL);
      ::waitpid(child, nullptr, 0);
    }
  }

  void run_until(const std::function<bool()>& condition) {
    const Instant deadline = steady_now() + 60s;
    Timer turn(loop);
    while (!condition()) {
      ASSERT_LT(steady_now(), deadline);
      turn.after(2ms, [this] { loop.stop(); });
      loop.run();
    }
  }

  Snapshot sample() {
    const std::size_t earlier = answers.size();
    sampler->request();
    EXPECT_EQ(answers.size(), earlier);
    run_until([&] { return answers.size() > earlier; });
    return answers.at(earlier);
  }

  /// Returns when the child is inside a call that does not end.
  void request_into_a_hang() {
    run("set driver hang=yes");
    const long calls = nvml_calls();
    sampler->request();
    run_until([&] { return nvml_calls() > calls; });
  }

  Loop loop;
  std::optional<Sampler> sampler;
  std::vector<Snapshot> answers;
  int stalls = 0;
};

TEST_F(Sampling, OneChildGivesFreshSnapshots) {
  EXPECT_THAT(children(), IsEmpty());
  EXPECT_EQ(sample().devices.at(1).used, 0_GiB);
  const pid_t child = children().at(0);
  EXPECT_EQ(*read_file(strfmt("/proc/{}/comm", child), 100), "gpuherd-sampler\n");
  run("foreign 1 memory=18G");
  EXPECT_EQ(sample().devices.at(1).used, 18_GiB);
  EXPECT_THAT(children(), ElementsAre(child));
}

TEST_F(Sampling, TheHandlerMayAskAgain) {
  int count = 0;
  sampler.emplace(loop, Sampler::Handlers{[&](const Snapshot&) {
                    if (++count < 20) sampler->request();
                  }});
  sampler->request();
  run_until([&] { return count == 20; });
}

TEST_F(Sampling, AStallIsReportedOnceAndTheLateAnswerCounts) {
  sample();
  const pid_t child = children().at(0);
  const Instant asked = steady_now();
  request_into_a_hang();
  run_until([&] { return stalls > 0; });
  EXPECT_GE(steady_now() - asked, stall_after);
  EXPECT_THAT(children(), ElementsAre(child));

  run("set driver hang=no");
  run_until([&] { return answers.size() == 2; });
  EXPECT_EQ(answers.back().state, DriverState::ok);
  EXPECT_EQ(stalls, 1);
}

TEST_F(Sampling, ACrashIsAnsweredAndTheNextChildWaitsItsTurn) {
  const Instant began = steady_now();
  const std::string uuid = sample().devices.at(1).uuid;
  run("set driver crash=yes");
  const Snapshot crashed = sample();
  EXPECT_EQ(crashed.state, DriverState::failed);
  EXPECT_THAT(crashed.message, HasSubstr("signal 11"));
  EXPECT_GT(crashed.host_total, 0_MiB);
  EXPECT_THAT(children(), IsEmpty());

  run("set driver crash=no");
  run("set 1 lost=yes");
  const Device lost = sample().devices.at(1);
  EXPECT_GE(steady_now() - began, restart_interval);
  EXPECT_EQ(lost.uuid, uuid);
  EXPECT_EQ(lost.name, "Simulated GPU 24 GiB");
}

TEST_F(Sampling, AChildThatDiesUnaskedIsReapedInSilenceAndNoOtherIs) {
  sample();
  const pid_t child = children().at(0);
  const pid_t other = ::fork();
  if (other == 0) ::_exit(0);
  ::kill(child, SIGKILL);
  run_until([&] { return children() == std::vector{other}; });
  EXPECT_EQ(answers.size(), 1U);
  EXPECT_EQ(sample().state, DriverState::ok);
}

TEST_F(Sampling, AGarbledAnswerEndsTheChild) {
  ::setenv(babble_variable, "{\"state\": \xff\n", 1);
  EXPECT_THAT(sample().message, HasSubstr("garbled"));
  EXPECT_THAT(children(), IsEmpty());
}

TEST_F(Sampling, AnEndlessAnswerEndsTheChild) {
  ::setenv(babble_variable, "flood", 1);
  EXPECT_THAT(sample().message, HasSubstr("without end"));
  EXPECT_THAT(children(), IsEmpty());
}

TEST_F(Sampling, DestructionEndsAChildThatIsStuck) {
  request_into_a_hang();
  sampler.reset();
  run_until([] { return ::waitpid(-1, nullptr, WNOHANG) < 0; });
}

TEST_F(Sampling, AChildThatIsStuckDiesWithItsParent) {
  run("set driver hang=yes");
  ::prctl(PR_SET_CHILD_SUBREAPER, 1);
  const pid_t daemon = ::fork();
  if (daemon == 0) {
    Loop own_loop;
    Sampler own(own_loop, {[](const Snapshot&) {}, [] {}});
    own.request();
    own_loop.run();
  }
  run_until([] { return nvml_calls() > 0; });
  ::kill(daemon, SIGKILL);
  run_until([] { return ::waitpid(-1, nullptr, WNOHANG) < 0; });
  ::prctl(PR_SET_CHILD_SUBREAPER, 0);
}

}  // namespace
}  // namespace gpuherd::gpu

/// The sampler runs this program again as its child.
int main(int argc, char** argv) {
  using namespace gpuherd;
  if (argc == 2 && std::string_view(argv[1]) == "--role=sampler") {
    const std::optional<std::string> text = environment_variable(gpu::babble_variable);
    return text ? gpu::babble(*text) : gpu::run_sampler();
  }
  testing::InitGoogleMock(&argc, argv);
  return RUN_ALL_TESTS();
}
