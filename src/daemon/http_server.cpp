#include "daemon/http_server.hpp"

#include <memory>
#include <optional>
#include <utility>

#include <boost/asio/local/stream_protocol.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/socket.hpp"

namespace gpuherd::daemon {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Local = asio::local::stream_protocol;

constexpr std::size_t max_header_bytes = std::size_t{16} << 10;
constexpr std::size_t max_body_bytes = std::size_t{64} << 20;
/// For sending a request or taking a reply. The handler may take as long as it needs.
constexpr Duration client_patience = 60s;
/// After a failed accept, which is usually for want of descriptors.
constexpr Duration accept_pause = 50ms;

HttpReply refusal(unsigned status, std::string_view why) {
  return {status, strfmt(R"({{"error":"{}"}})", why)};
}

/// One request and its reply. A connection carries no more, so an idle daemon holds none.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(Loop& loop, Local::socket socket) : socket_(std::move(socket)), deadline_(loop) {
    parser_.header_limit(max_header_bytes);
    parser_.body_limit(max_body_bytes);
  }

  void serve(std::shared_ptr<const HttpHandler> handler) {
    be_patient();
    // The header is read apart because only then does Beast 1.74 report a stated length past the limit.
    http::async_read_header(
        socket_, buffer_, parser_, [self = shared_from_this(), handler](error_code error, std::size_t) {
          if (error || self->parser_.is_done()) return self->handle(*handler, error);
          http::async_read(self->socket_, self->buffer_, self->parser_,
                           [self, handler](error_code late, std::size_t) { self->handle(*handler, late); });
        });
  }

 private:
  void handle(const HttpHandler& handler, error_code error) {
    deadline_.cancel();
    if (error == http::error::body_limit) return reply(refusal(413, "the request is larger than 64 MiB"));
    if (error == http::error::header_limit)
      return reply(refusal(413, "the request's header is larger than 16 KiB"));
    if (error) return reply(refusal(400, "the request is not HTTP"));
    auto& message = parser_.get();
    handler({std::string(message.method_string()), std::string(message.target()),
             std::string(message["Idempotency-Key"]), std::move(message.body())},
            [self = shared_from_this()](HttpReply answer) { self->reply(std::move(answer)); });
  }

  void reply(HttpReply answer) {
    reply_ = std::move(answer);
    header_ = strfmt(
        "HTTP/1.1 {} {}\r\nContent-Type: application/json\r\nContent-Length: {}\r\nConnection: close\r\n\r\n",
        reply_.status, std::string(http::obsolete_reason(http::int_to_status(reply_.status))),
        reply_.json.size());
    be_patient();
    asio::async_write(socket_, std::array{asio::buffer(header_), asio::buffer(reply_.json)},
                      [self = shared_from_this()](error_code, std::size_t) {
                        if (self->reply_.sent) self->reply_.sent();
                      });
  }

  void be_patient() {
    deadline_.after(client_patience, [this] {
      error_code ignored;
      socket_.close(ignored);
    });
  }

  Local::socket socket_;
  Timer deadline_;
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::string_body> parser_;
  std::string header_;
  HttpReply reply_;
};

class Listener : public std::enable_shared_from_this<Listener> {
 public:
  Listener(Loop& loop, Fd socket, HttpHandler handler)
      : loop_(loop),
        acceptor_(loop.context(), Local(), socket.release()),
        pause_(loop),
        handler_(std::make_shared<const HttpHandler>(std::move(handler))) {}

  void accept() {
    acceptor_.async_accept([self = shared_from_this()](error_code error, Local::socket socket) {
      if (error) return self->pause_.after(accept_pause, [self] { self->accept(); });
      if (peer_is_owner(socket.native_handle()))
        std::make_shared<Connection>(self->loop_, std::move(socket))->serve(self->handler_);
      self->accept();
    });
  }

 private:
  Loop& loop_;
  Local::acceptor acceptor_;
  Timer pause_;
  std::shared_ptr<const HttpHandler> handler_;
};

}  // namespace

void serve_http(Loop& loop, Fd listener, HttpHandler handler) {
  std::make_shared<Listener>(loop, std::move(listener), std::move(handler))->accept();
}

}  // namespace gpuherd::daemon
