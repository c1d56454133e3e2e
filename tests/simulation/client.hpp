#pragma once

#include "base/json.hpp"
#include "simulation/promises.hpp"

namespace gpuherd::simulation {

struct Request {
  std::string method = "POST";
  std::string target;
  Json body = Json::object();
  /// What it changes. A later request about the same thing releases the daemon from this one's undertaking.
  std::string subject;
  std::optional<Undertaking> undertaking;
  std::function<void(const Json& answer)> on_accepted;
};

/// Sends requests as the commands do: each change under a key of its own, and again after a lost connection.
/// It also repeats some for no reason, at once or long after their answer.
class Client {
 public:
  Client(const Daemon& daemon, Promises& promises) : daemon_(daemon), promises_(promises) {}

  void send(Request request);
  /// A new daemon has started.
  void send_again();
  [[nodiscard]] bool is_idle() const { return copies_.empty(); }

 private:
  struct Letter {
    Request request;
    std::string key;
    int copies_out = 0;
    bool crossed = false;  ///< Another about its subject was under way too, so either may have won.
    bool settled = false;  ///< Every copy but a late one has been answered.
    std::optional<Json> answer;
  };
  struct Copy {
    std::shared_ptr<Letter> letter;
    Alarm arrival;
  };

  void post(const std::shared_ptr<Letter>& letter, Duration delay);
  void deliver(int copy);
  void take_reply(int copy, const HttpReply& reply);
  void take_answer(Letter& letter, const HttpReply& reply);

  const Daemon& daemon_;
  Promises& promises_;
  std::map<int, Copy> copies_;
  int last_number_ = 0;
};

}  // namespace gpuherd::simulation
