#include "keeper/foreground.hpp"

#include <pty.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <termios.h>

#include <array>

#include "base/socket.hpp"
#include "keeper/rig.hpp"

namespace gpuherd::keeper {
namespace {

using Event = Foreground::Event;
using testing::IsEmpty;

constexpr std::size_t max_output_bytes = std::size_t{1} << 26;

/// A real client in a child process, in a session of its own.
class Client : public Rig {
 protected:
  ~Client() override {
    if (client != 0 && ::kill(client, SIGKILL) == 0) ::waitpid(client, nullptr, 0);
  }

  void start_client(std::array<int, 3> streams) {
    client = ::fork();
    if (client == 0) ::_exit(serve(streams));
    ASSERT_TRUE(eventually([&] { return exists("listening"); }));
    order.client = std::filesystem::directory_iterator(path("clients"))->path();
  }

  int serve(std::array<int, 3> streams) {
    reset_signals();
    ::setsid();
    for (int target = 0; const int stream : streams) ::dup2(stream, target++);
    close_from(3);
    for (const int stream : {0, 1, 2}) ::ioctl(stream, TIOCSCTTY, 0);
    Foreground foreground = *Foreground::listen(path("clients"));
    touch("listening");
    return foreground.wait(10min) == Event::attempt_ended ? 0 : 1;
  }

  void await_client() {
    int status = 0;
    ASSERT_TRUE(eventually([&] { return ::waitpid(client, &status, WNOHANG) == client; }));
    client = 0;
    EXPECT_EQ(status, 0);
  }

  pid_t client = 0;
};

class OverPipes : public Client {
 protected:
  void run(const std::string& script, bool merged = false) {
    start_client({in.read.get(), out.write.get(), (merged ? out : err).write.get()});
    EXPECT_EQ(::fcntl(out.write.get(), F_GETFL) & O_NONBLOCK, 0);
    err.write.reset();
    out.write.reset();
    in.read.reset();
    start_script(script);
  }

  static std::string rest_of(const Pipe& pipe) { return *read_all(pipe.read.get(), max_output_bytes); }

  void await_full_pipe() {
    ASSERT_TRUE(eventually([&] {
      int queued = 0;
      return ::ioctl(out.read.get(), FIONREAD, &queued) == 0 && queued >= 32768;
    }));
  }

  Pipe in = *make_pipe();
  Pipe out = *make_pipe();
  Pipe err = *make_pipe();
};

TEST_F(OverPipes, KeepsTheStreamsApartAndEveryByteAsItWas) {
  std::string bytes = "\r\n";
  for (int value = 0; value < 256; ++value) bytes += static_cast<char>(value);
  ASSERT_TRUE(write_all(in.write.get(), bytes));
  in.write.reset();
  run("cat; echo warning >&2");
  EXPECT_EQ(rest_of(out), bytes);
  EXPECT_EQ(rest_of(err), "warning\n");
  await_client();
  EXPECT_EQ(log().size(), bytes.size() + 8);
}

TEST_F(OverPipes, KeepsTheOrderOfStreamsThatAreOneFile) {
  run("for i in 1 2 3; do echo out; echo err >&2; done", /*merged=*/true);
  EXPECT_EQ(rest_of(out), "out\nerr\nout\nerr\nout\nerr\n");
}

TEST_F(OverPipes, PassesOnABrokenPipe) {
  run("exec yes");
  out.read.reset();
  await_client();
  EXPECT_EQ(await<Exited>().signal, SIGPIPE);
}

TEST_F(OverPipes, StopsAJobWhoseReaderIsStalledAndStillDeliversAll) {
  run("exec yes");
  await_full_pipe();
  ASSERT_TRUE(ask_to_stop(await<Started>().keeper, record_path()));
  finish();
  EXPECT_TRUE(ends_clean());
  EXPECT_TRUE(rest_of(out) == log());
  await_client();
}

TEST_F(OverPipes, ForwardsAUserSignalToTheMainProcessAlone) {
  run("trap ': >got' USR1; sh -c ': >ready; until [ -e got ]; do sleep 0.01; done; echo unhurt' & wait; "
      "wait");
  await_file("ready");
  ::kill(client, SIGUSR1);
  EXPECT_EQ(rest_of(out), "unhurt\n");
}

TEST_F(OverPipes, StopsTheJobWhenTheClientIsLost) {
  run(": >ready; sleep 600");
  await_file("ready");
  ::kill(client, SIGKILL);
  finish();
  EXPECT_EQ(await<Stopping>().cause, StopCause::client_lost);
  EXPECT_THAT(marked(), IsEmpty());
}

TEST_F(OverPipes, StopsWithTheJobAndIsWokenWhenThatIsCancelled) {
  run("kill -STOP $$");
  int status = 0;
  ASSERT_TRUE(eventually([&] { return ::waitpid(client, &status, WNOHANG | WUNTRACED) == client; }));
  EXPECT_TRUE(WIFSTOPPED(status));
  ASSERT_TRUE(ask_to_stop(await<Started>().keeper, record_path()));
  await_client();
}

TEST_F(Client, ThatIsGoneHasNothingRun) {
  order.client = path("nobody");
  start_script(": >ran");
  finish();
  EXPECT_EQ(await<Stopping>().cause, StopCause::client_lost);
  EXPECT_TRUE(ends_clean());
  EXPECT_FALSE(exists("ran"));
}

TEST_F(Client, HearsOfTheTetherAndOfSignalsWhileItWaits) {
  std::string socket;
  {
    Foreground foreground = *Foreground::listen(path("clients"));
    socket = foreground.socket_path();
    Fd tether = *connect_to(socket, SOCK_SEQPACKET);
    ASSERT_TRUE(send_message(tether.get(), {&tether_greeting, 1}));
    EXPECT_EQ(foreground.wait(1ms), Event::timed_out);
    tether.reset();
    EXPECT_EQ(foreground.wait(1min), Event::tether_closed);
    ::raise(SIGTERM);
    EXPECT_EQ(foreground.wait(1min), Event::interrupted);
    EXPECT_EQ(foreground.interrupting_signal(), SIGTERM);
  }
  EXPECT_FALSE(std::filesystem::exists(socket));
}

class OnATerminal : public Client {
 protected:
  OnATerminal() {
    int master = -1;
    int slave = -1;
    const winsize size{.ws_row = 31, .ws_col = 97};
    EXPECT_EQ(::openpty(&master, &slave, nullptr, nullptr, &size), 0);
    keyboard.reset(master);
    terminal.reset(slave);
    ::fcntl(master, F_SETFL, O_NONBLOCK);
  }

  void run(const std::string& script) {
    start_client({terminal.get(), terminal.get(), terminal.get()});
    start_script(script);
  }

  void type(std::string_view keys) { ASSERT_TRUE(write_all(keyboard.get(), keys)); }

  void await_screen(std::string_view text) {
    const bool shown = eventually([&] {
      std::array<char, 1024> buffer{};
      if (::read(keyboard.get(), buffer.data(), buffer.size() - 1) > 0) screen += buffer.data();
      return screen.find(text) != std::string::npos;
    });
    ASSERT_TRUE(shown) << screen;
  }

  [[nodiscard]] bool is_cooked() const {
    termios modes{};
    return ::tcgetattr(keyboard.get(), &modes) == 0 && (modes.c_lflag & ICANON) != 0;
  }

  Fd keyboard;
  Fd terminal;
  std::string screen;
};

TEST_F(OnATerminal, AnswersAPromptAndLogsPlainLines) {
  run("printf 'name? '; read name </dev/tty; echo \"hello $name\"; cat");
  await_screen("name? ");
  type("ada\r");
  await_screen("name? ada\r\nhello ada\r\n");
  type("\x04");
  await_client();
  EXPECT_EQ(log(), "name? ada\nhello ada\n");
  EXPECT_TRUE(is_cooked());
}

TEST_F(OnATerminal, FollowsTheWindowAndEndsOnCtrlC) {
  run("trap 'stty size' WINCH; stty size; while :; do sleep 0.01; done");
  await_screen("31 97");
  const winsize size{.ws_row = 40, .ws_col = 120};
  ::ioctl(keyboard.get(), TIOCSWINSZ, &size);
  await_screen("40 120");
  type("\x03");
  await_client();
  EXPECT_EQ(await<Exited>().signal, SIGINT);
}

TEST_F(OnATerminal, IsRestoredWhenTheKeeperIsKilled) {
  run("echo up; sleep 600");
  await_screen("up");
  EXPECT_FALSE(is_cooked());
  kill_keeper();
  await_client();
  EXPECT_TRUE(is_cooked());
}

TEST_F(OnATerminal, IsRestoredWhenTheClientIsKilled) {
  run("echo up; sleep 600");
  await_screen("up");
  ::kill(client, SIGKILL);
  finish();
  EXPECT_TRUE(is_cooked());
}

TEST_F(OnATerminal, LeavesTheKeysToAPipelineUntilTheJobReadsThem) {
  const Pipe out = *make_pipe();
  start_client({terminal.get(), out.write.get(), terminal.get()});
  start_script("echo up >&2; until [ -e go ]; do sleep 0.01; done; read word; echo \"got $word\" >&2");
  await_screen("up\r\n");
  EXPECT_EQ(screen, "up\r\n");
  EXPECT_TRUE(is_cooked());
  type("ahead\r");
  touch("go");
  await_screen("got ahead\r\n");
  await_client();
}

}  // namespace
}  // namespace gpuherd::keeper
