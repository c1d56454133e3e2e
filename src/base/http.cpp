#include "base/http.hpp"

#include <charconv>

#include "base/json.hpp"
#include "base/text.hpp"

namespace gpuherd {
namespace {

/// As browsers encode a form. A percent sign that begins no escape stands for itself.
std::string decoded(std::string_view text) {
  std::string plain;
  for (const char* at = text.data(); at != text.data() + text.size(); ++at) {
    unsigned char byte = 0;
    if (*at == '%' && text.data() + text.size() - at > 2 &&
        std::from_chars(at + 1, at + 3, byte, 16).ptr == at + 3) {
      plain += static_cast<char>(byte);
      at += 2;
    } else {
      plain += *at == '+' ? ' ' : *at;
    }
  }
  return plain;
}

std::pair<std::string_view, std::string_view> cut_at(std::string_view text, char separator) {
  const std::size_t at = text.find(separator);
  return {text.substr(0, at), at == std::string_view::npos ? "" : text.substr(at + 1)};
}

}  // namespace

std::string_view HttpRequest::header(std::string_view name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? std::string_view() : found->second;
}

void read_target(std::string_view target, HttpRequest& request) {
  const auto [path, query] = cut_at(target, '?');
  request.path = path;
  for (const std::string_view pair : split(query, '&')) {
    const auto [name, value] = cut_at(pair, '=');
    if (!pair.empty()) request.query[decoded(name)] = decoded(value);
  }
}

HttpReply json_reply(const Json& answer) { return {.body = json_text(answer)}; }

HttpReply error_reply(unsigned status, std::string_view why) {
  return {.status = status, .body = json_text({{"error", why}})};
}

HttpReply event_stream_reply(std::function<void(std::shared_ptr<HttpStream>)> take) {
  // Without that header, nginx holds events back until it has a buffer full.
  return {.content_type = "text/event-stream",
          .headers = {{"X-Accel-Buffering", "no"}},
          .stream = std::move(take)};
}

std::string server_sent_event(std::string_view name, std::string_view data) {
  return strfmt("event: {}\ndata: {}\n\n", name, data);
}

}  // namespace gpuherd
