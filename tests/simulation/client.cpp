#include "simulation/client.hpp"

#include "base/text.hpp"
#include "simulation/disk.hpp"
#include "simulation/host.hpp"

namespace gpuherd::simulation {
namespace {

class Subscription : public HttpStream {
 public:
  explicit Subscription(const Promises& promises) : promises_(promises) {}

  void send(std::string_view bytes) override { promises_.check_reply(bytes); }
  void finish() override {}
  void on_close(Loop::Callback /*callback*/) override {}
  [[nodiscard]] bool is_open() const override { return agenda().now() < until_; }
  [[nodiscard]] std::size_t backlog() const override { return 0; }

 private:
  const Promises& promises_;
  Instant until_ = agenda().now() + paced(10s);
};

void erase_everywhere(Json& answer, const char* member) {
  if (!answer.is_structured()) return;
  if (answer.contains(member)) answer[member] = nullptr;
  for (Json& part : answer) erase_everywhere(part, member);
}

Json as_received(Json answer) {
  if (sabotaged(Sabotage::no_reason)) erase_everywhere(answer, "waiting");
  if (sabotaged(Sabotage::no_verdict)) erase_everywhere(answer, "verdict");
  return answer;
}

}  // namespace

void Client::send(Request request) {
  const auto letter = std::make_shared<Letter>(Letter{std::move(request)});
  if (letter->request.method != "GET") {
    letter->key = strfmt("key-{:06}", ++last_number_);
    Disk::get().follow(letter->key);
  }
  if (const std::string& subject = letter->request.subject; !subject.empty()) {
    promises_.release(subject);
    for (const auto& [number, other] : copies_) {
      if (other.letter->request.subject == subject && !other.letter->settled)
        letter->crossed = other.letter->crossed = true;
    }
  }
  post(letter, dice().delay(1ms));
  if (!letter->key.empty() && dice().one_in(5)) post(letter, dice().delay(4ms));
}

void Client::post(const std::shared_ptr<Letter>& letter, Duration delay) {
  const int copy = ++last_number_;
  ++letter->copies_out;
  copies_[copy].letter = letter;
  copies_[copy].arrival.after(delay, [this, copy] { deliver(copy); });
}

void Client::send_again() {
  for (auto& [number, copy] : copies_) {
    if (copy.arrival.pending()) continue;
    count("requests sent again");
    copy.arrival.after(dice().delay(10ms), [this, number = number] { deliver(number); });
  }
}

void Client::deliver(int copy) {
  if (!daemon_.is_up()) return;
  const Letter& letter = *copies_.at(copy).letter;
  HttpRequest request{.method = letter.request.method};
  read_target(letter.request.target, request);
  if (!letter.key.empty()) {
    request.headers["idempotency-key"] = letter.key;
    request.body = json_text(letter.request.body);
  }
  note("request {}: {} {} {} {}", copy, request.method, letter.request.target, letter.key, request.body);
  daemon_.ask(std::move(request), [this, copy](const HttpReply& reply) {
    if (Host::get().daemon_survives("before a reply", 30)) take_reply(copy, reply);
  });
}

void Client::take_reply(int copy, const HttpReply& reply) {
  const std::shared_ptr<Letter> letter = copies_.extract(copy).mapped().letter;
  Request& request = letter->request;
  note("reply {}: {} {}", copy, reply.status, clipped(reply.body, 120));
  count(strfmt("replies {}", reply.status));
  promises_.check_reply(reply.body);
  if (reply.stream) reply.stream(std::make_shared<Subscription>(promises_));
  if (reply.status == 200 && reply.content_type == "application/json") take_answer(*letter, reply);
  // While the disk is full, the daemon cannot be sure of a receipt.
  if (letter->settled && reply.status != 200 && reply.status != 503)
    broken(Promise::nothing_lost, strfmt("The repeat of {} is refused: {}", letter->key, reply.body));

  if (--letter->copies_out > 0 || std::exchange(letter->settled, true)) return;
  Disk::get().forget(letter->key);
  if (!letter->answer) return;
  if (request.undertaking && !letter->crossed) promises_.undertake(request.subject, *request.undertaking);
  if (!letter->key.empty() && dice().one_in(6)) post(letter, dice().up_to(paced(20s)));
}

void Client::take_answer(Letter& letter, const HttpReply& reply) {
  // A request's key is stored in the same commit as its change.
  if (Disk::get().could_lose(letter.key))
    broken(Promise::nothing_lost, strfmt("{} is acknowledged before it is on disk", letter.key));
  const Json answer = as_received(Json::parse(reply.body));
  promises_.check_views(answer);
  if (!letter.answer) {
    letter.answer = answer;
    if (letter.request.on_accepted) letter.request.on_accepted(answer);
  } else if (answer.contains("ids")) {
    count("repeats answered alike");
    if (answer != *letter.answer)
      broken(Promise::nothing_lost,
             strfmt("The repeat of {} has another answer: {}", letter.key, reply.body));
  }
}

}  // namespace gpuherd::simulation
