#pragma once

#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/json_fwd.hpp"
#include "base/loop.hpp"

// Requests and replies, apart from the server that carries them.

namespace gpuherd {

using Fields = std::map<std::string, std::string, std::less<>>;

struct HttpRequest {
  std::string method;
  std::string path;
  Fields query;    ///< Decoded.
  Fields headers;  ///< By their names in lower case.
  std::string body;
  int socket = -1;  ///< Its connection, to ask who is at the other end. Only while the handler runs.

  /// Empty if there is none.
  [[nodiscard]] std::string_view header(std::string_view name) const;
};

/// Fills `path` and `query` from what stands in the request line.
void read_target(std::string_view target, HttpRequest& request);

/// The body of a reply that is sent a piece at a time.
class HttpStream {
 public:
  /// A client that lets more than this pile up is cut off.
  static constexpr std::size_t max_backlog_bytes = std::size_t{16} << 20;

  virtual ~HttpStream() = default;

  /// Never waits. Once the stream has closed, it does nothing.
  virtual void send(std::string_view bytes) = 0;
  /// Closes the stream when all is written.
  virtual void finish() = 0;
  /// Calls back, later, once it has closed at either end. Not if the daemon stops.
  virtual void on_close(Loop::Callback callback) = 0;
  [[nodiscard]] virtual bool is_open() const = 0;
  /// How many bytes the client has yet to take.
  [[nodiscard]] virtual std::size_t backlog() const = 0;
};

struct HttpReply {
  unsigned status = 200;
  std::string body;
  std::string_view content_type = "application/json";
  std::vector<std::pair<std::string_view, std::string>> headers;
  Loop::Callback sent;  ///< Optional. Runs once the reply is written, or the client has gone.
  /// If set, the reply goes on after `body`, and this is handed the means at once.
  std::function<void(std::shared_ptr<HttpStream>)> stream;
  /// If set, nothing is sent, and this is handed the connection, as for a WebSocket.
  std::function<void(Fd)> take_over;
};

HttpReply json_reply(const Json& answer);
/// `{"error": why}`.
HttpReply error_reply(unsigned status, std::string_view why);

/// A reply of server-sent events, and one of them. `data` must be one line.
HttpReply event_stream_reply(std::function<void(std::shared_ptr<HttpStream>)> take);
std::string server_sent_event(std::string_view name, std::string_view data);

using Respond = std::function<void(HttpReply)>;
/// It must call its `Respond` once.
using HttpHandler = std::function<void(HttpRequest, Respond)>;

}  // namespace gpuherd
