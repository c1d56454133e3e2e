#include <poll.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "api/client.hpp"
#include "base/json.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/offers.hpp"
#include "cli/operands.hpp"
#include "core/news.hpp"

namespace gpuherd::cli {
namespace {

/// The daemon takes a request line of 16 KiB.
constexpr std::size_t max_ids = 1000;

Result<std::string> target_of(const Arguments& arguments) {
  std::vector<std::string> query;
  if (std::optional<std::string> only = arguments.value("only")) {
    if (const Status known = core::NewsKinds().add(*only); !known)
      return bad_input("--only: {}", known.error().message);
    std::erase_if(*only, [](char letter) { return letter <= ' '; });
    query.push_back("only=" + *only);
  }
  std::vector<std::string> ids;
  for (const Json& id : GPUHERD_TRY(parse_ids(arguments.operands))) ids.push_back(id_text(id));
  if (ids.size() > max_ids) return bad_input("give at most {} ids, or none to hear of everything", max_ids);
  if (!ids.empty()) query.push_back("ids=" + join(ids, ","));
  return "/v1/events?" + join(query, "&");
}

/// Prints the whole events at the start of `unread`, and takes them from it. The daemon writes each as
/// `event: KIND`, `data: JSON` and an empty line.
Status print_events(std::string& unread, bool with_ready) {
  std::string lines;
  std::string_view rest = unread;
  for (std::size_t end = 0; (end = rest.find("\n\n")) != std::string_view::npos;
       rest.remove_prefix(end + 2)) {
    const std::string_view frame = rest.substr(0, end + 1);
    const std::string_view data = frame.substr(std::min(frame.find('{'), end));
    if (frame.starts_with("event: error\n")) {
      GPUHERD_TRY(print(lines));
      return failure("{}", Json::parse(data).at("error").get<std::string>());
    }
    if (with_ready || !frame.starts_with("event: subscribed\n")) lines += data;
  }
  unread.erase(0, unread.size() - rest.size());
  return print(lines);
}

Status follow(api::Client::Stream stream, bool with_ready) {
  std::array<char, 65536> chunk;
  for (;;) {
    GPUHERD_TRY(print_events(stream.unread, with_ready));
    std::array watched{pollfd{stream.socket.get(), POLLIN}, pollfd{STDOUT_FILENO}};
    TEMP_FAILURE_RETRY(::poll(watched.data(), watched.size(), -1));
    if (watched[1].revents != 0) return {};
    const ssize_t got = TEMP_FAILURE_RETRY(::read(stream.socket.get(), chunk.data(), chunk.size()));
    if (got <= 0) {
      return failure(
          "the daemon has stopped or has dropped this reader, so later events are not shown; run this again");
    }
    stream.unread.append(chunk.data(), static_cast<std::size_t>(got));
  }
}

Result<int> events(const Arguments& arguments) {
  const std::string target = GPUHERD_TRY(target_of(arguments));
  api::Client::Stream stream = GPUHERD_TRY(GPUHERD_TRY(api::Client::open()).stream(target));
  // A reader that has seen enough, as `head` does, is the usual way for this to end.
  std::signal(SIGPIPE, SIG_IGN);
  const Status followed = follow(std::move(stream), arguments.has("ready"));
  return !followed && followed.error().system_code == EPIPE ? exit_done : done(followed);
}

void offer_kinds(const Offers& offers) {
  for (std::size_t kind = 0; kind < core::news_kinds; ++kind)
    offers.word(to_string(static_cast<core::News>(kind)));
}

}  // namespace

Command events_command() {
  return {.name = "events",
          .usage = "[OPTIONS] [ID...]",
          .summary = "Print what happens from now on, as one JSON object a line",
          .examples = {"gpuherd events | jq -r .summary", "gpuherd events --only job.ended,job.finding s1"},
          .operands = Operands::any,
          .offer = offer_unfinished,
          .flags = {{.name = "only",
                     .value = "KINDS",
                     .help = "Only these kinds, such as job.ended, or all of job, sweep or gpu",
                     .list = true,
                     .offer = offer_kinds},
                    {"ready", "", "First print a `subscribed` event, after which none is missed"}},
          .run = events};
}

}  // namespace gpuherd::cli
