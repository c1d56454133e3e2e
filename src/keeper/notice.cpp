#include "keeper/notice.hpp"

#include <cstring>
#include <utility>

#include "base/socket.hpp"

namespace gpuherd::keeper {

void undo(const ModeChange& change, int terminal) {
  termios now{};
  if (::tcgetattr(terminal, &now) == 0 && now.c_iflag == change.after.c_iflag &&
      now.c_oflag == change.after.c_oflag && now.c_lflag == change.after.c_lflag) {
    ::tcsetattr(terminal, TCSANOW, &change.before);
  }
}

void send_notice(const Fd& socket, const Notice& notice, std::span<const int> fds) {
  (void)send_message(socket.get(), {reinterpret_cast<const char*>(&notice), sizeof notice}, fds);
}

std::optional<ReceivedNotice> receive_notice(const Fd& socket) {
  Result<Message> message = receive_message(socket.get(), sizeof(Notice));
  // A peer that left notices unread is reported as a reset, once, ahead of those that it sent.
  if (!message && message.error().system_code == ECONNRESET)
    message = receive_message(socket.get(), sizeof(Notice));
  if (!message || message->data.size() != sizeof(Notice)) return std::nullopt;
  Notice notice;
  std::memcpy(&notice, message->data.data(), sizeof notice);
  return ReceivedNotice{notice, std::move(message->fds)};
}

}  // namespace gpuherd::keeper
