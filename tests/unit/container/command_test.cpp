#include "container/command.hpp"

#include <gmock/gmock.h>

#include "container/complaints.hpp"
#include "container/variables.hpp"

namespace gpuherd::container {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::IsSupersetOf;
using testing::Not;
using Line = std::vector<std::string>;

class Command : public testing::Test {
 protected:
  /// What `flag` is given.
  [[nodiscard]] Line given(std::string_view flag) const {
    const Line words = run_command(engine, spec, job);
    const std::vector<std::string_view> values = values_of(words, {flag});
    return {values.begin(), values.end()};
  }

  void use_podman() { engine = {Engine::Kind::podman, "podman", "/bin/catatonit"}; }

  Engine engine{Engine::Kind::docker, "docker"};
  Spec spec{.image = "img"};
  container::Run job{.command = {"train", "--lr", "1"},
                     .folder = "/work",
                     .home = "/jobs/7",
                     .cards = {"GPU-b", "GPU-d"},
                     .account = {1000, 100, {44}},
                     .ram = 16_GiB,
                     .ceilings = {{"nofile", 4096}, {"nproc", 512}},
                     .name = "seven",
                     .mark = 99};
};

TEST_F(Command, GivesDockerTheCardsAsOneFieldAndPodmanOneDeviceEach) {
  EXPECT_THAT(given("--gpus"), ElementsAre(R"("device=GPU-b,GPU-d")"));
  EXPECT_THAT(given("--env"), Contains("CUDA_VISIBLE_DEVICES=0,1"));
  use_podman();
  EXPECT_THAT(given("--gpus"), IsEmpty());
  EXPECT_THAT(given("--device"), ElementsAre("nvidia.com/gpu=GPU-b", "nvidia.com/gpu=GPU-d"));
}

TEST_F(Command, KeepsAnImageFromTakingAllCardsWhenItHasNone) {
  job.cards.clear();
  EXPECT_THAT(given("--gpus"), IsEmpty());
  EXPECT_THAT(given("--env"), IsSupersetOf({"CUDA_VISIBLE_DEVICES=", "NVIDIA_VISIBLE_DEVICES=void"}));
}

TEST_F(Command, NamesInstancesAndExposedCardsByUuidAfterTheUsersArguments) {
  spec.arguments = {"--privileged", "-e", "NVIDIA_VISIBLE_DEVICES=all"};
  const Line words = run_command(engine, spec, job);
  EXPECT_THAT(Line(words.end() - 7, words.end()),
              ElementsAre("NVIDIA_VISIBLE_DEVICES=all", "--env=CUDA_VISIBLE_DEVICES=GPU-b,GPU-d",
                          "--env=NVIDIA_VISIBLE_DEVICES=GPU-b,GPU-d", "img", "train", "--lr", "1"));
  spec.arguments.clear();
  job.cards = {"MIG-a"};
  EXPECT_THAT(given("--env"), Contains("CUDA_VISIBLE_DEVICES=MIG-a"));
}

TEST_F(Command, PassesVariablesByNameAlone) {
  job.environment = {"TOKEN=hunter2", "PATH=/opt/bin"};
  EXPECT_THAT(given("--env"), AllOf(Contains("TOKEN"), Not(Contains("PATH"))));
  EXPECT_THAT(run_command(engine, spec, job), Not(Contains(HasSubstr("hunter2"))));
}

TEST_F(Command, RunsAsTheCallerUnlessToldOtherwise) {
  EXPECT_THAT(given("--user"), ElementsAre("1000:100"));
  EXPECT_THAT(given("--group-add"), ElementsAre("44"));
  use_podman();
  EXPECT_THAT(given("--userns"), ElementsAre("keep-id"));
  spec.arguments = {"-uroot"};
  EXPECT_THAT(given("--user"), IsEmpty());
  EXPECT_THAT(given("--env"), Not(Contains("HOME=/jobs/7")));
}

TEST_F(Command, SizesSharedMemoryUnlessItIsTheHosts) {
  EXPECT_THAT(given("--shm-size"), ElementsAre("8589934592"));
  spec.shm_size = 1_KiB;
  EXPECT_THAT(given("--shm-size"), ElementsAre("1024"));
  spec.arguments = {"--ipc", "host"};
  EXPECT_THAT(given("--shm-size"), IsEmpty());
}

TEST_F(Command, SetsEachLimitOnce) {
  use_podman();
  spec.arguments = {"--ulimit=nofile=64"};
  EXPECT_THAT(given("--ulimit"), ElementsAre("locks=99:99", "nproc=512:512", "nofile=64"));
}

TEST_F(Command, MountsEachPlaceOnceWhateverItsName) {
  spec.mounts = {"/work/:ro", "data:/data"};
  spec.arguments = {"-v", "cache:/jobs/7"};
  job.mounts = {{"/jobs/7"}, {"/"}, {R"(/a,"b":c)"}};
  EXPECT_THAT(given("--mount"), ElementsAre(R"(type=bind,"source=/work/","target=/work/",readonly)",
                                            R"(type=bind,"source=/work/data","target=/data")",
                                            R"(type=bind,"source=/a,""b"":c","target=/a,""b"":c")"));
}

TEST(Variables, ThatDescribeTheHostStayOut) {
  for (const char* name : {"PATH", "LD_PRELOAD", "CONDA_PREFIX", "DOCKER_HOST", "BASH_FUNC_f%%", "A*", ""})
    EXPECT_FALSE(enters_container(name)) << name;
  for (const char* name : {"DATA_PATH", "WANDB_API_KEY", "MASTER_PORT", "USER", "NNI_SYS_DIR", "TEMPERATURE"})
    EXPECT_TRUE(enters_container(name)) << name;
}

TEST(Arguments, ThatReachOtherCardsDrawAWarning) {
  for (const Line& line : {Line{"--privileged"}, Line{"--gpus", "all"}, Line{"--device=nvidia.com/gpu=all"},
                           Line{"-v/dev:/dev"}, Line{"--mount", "type=bind,src=/dev/nvidia0,dst=/x"}})
    EXPECT_TRUE(exposure(line, {})) << line[0];
  EXPECT_TRUE(exposure({}, Line{"/dev"}));
  EXPECT_FALSE(exposure(Line{"--privileged=false", "--ipc=host", "--device=/dev/fuse"}, Line{"/dev/shm"}));
}

TEST(Arguments, ThatWouldLoseTheContainerAreRefused) {
  for (const char* word :
       {"--name=x", "-itd", "--detach", "--rm", "--restart=always", "--ulimit=locks=1", "-v /a:/b", "image"})
    EXPECT_FALSE(check_arguments(Line{word})) << word;
  EXPECT_TRUE(check_arguments(Line{"--detach-keys=ctrl-x", "-it", "--env=A=b c", "--label", "a b"}));
}

TEST(Complaints, AreFoundAmongTheEnginesOtherWords) {
  EXPECT_EQ(engine_complaint("Unable to find image 'x' locally\n"
                             "docker: Error response from daemon: pull access denied for x.\n\n"
                             "Run 'docker run --help' for more information\n"),
            "pull access denied for x");
  EXPECT_THAT(engine_complaint("Error: unresolvable CDI devices nvidia.com/gpu=0"), HasSubstr("nvidia-ctk"));
  EXPECT_EQ(init_complaint("[FATAL tini (7)] exec train failed: Permission denied\r\n"), "Permission denied");
  EXPECT_EQ(init_complaint("sh: train: not found\n"), std::nullopt);
}

}  // namespace
}  // namespace gpuherd::container
