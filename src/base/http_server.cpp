#include "base/http_server.hpp"

#include <algorithm>
#include <list>
#include <utility>

#include <boost/asio/basic_socket_acceptor.hpp>
#include <boost/asio/generic/stream_protocol.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/http/string_body.hpp>

#include "base/loopback.hpp"
#include "base/socket.hpp"
#include "base/text.hpp"

namespace gpuherd {
namespace {

namespace asio = boost::asio;
namespace http = boost::beast::http;
using boost::system::error_code;
using Protocol = asio::generic::stream_protocol;

constexpr Bytes max_header = 16_KiB;
/// For sending a request or taking a reply. The handler may take as long as it needs.
constexpr Duration client_patience = 60s;
/// After a failed accept, which is usually for want of descriptors.
constexpr Duration accept_pause = 50ms;

std::string head_of(const HttpReply& reply) {
  std::string head =
      strfmt("HTTP/1.1 {} {}\r\nContent-Type: {}\r\n", reply.status,
             std::string(http::obsolete_reason(http::int_to_status(reply.status))), reply.content_type);
  if (!reply.stream) head += strfmt("Content-Length: {}\r\n", reply.body.size());
  for (const auto& [name, value] : reply.headers) head += strfmt("{}: {}\r\n", name, value);
  return head + "Connection: close\r\n\r\n";
}

/// One request and its reply. A connection carries no more, so an idle daemon holds none.
class Connection : public HttpStream, public std::enable_shared_from_this<Connection> {
 public:
  Connection(Loop& loop, Protocol::socket socket, Bytes max_body)
      : socket_(std::move(socket)), deadline_(loop), max_body_(max_body) {
    parser_.header_limit(static_cast<std::uint32_t>(max_header.count));
    parser_.body_limit(static_cast<std::uint64_t>(max_body.count));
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

  void send(std::string_view bytes) override {
    if (!is_open()) return;
    if (backlog() > max_backlog_bytes) return close();
    unwritten_ += bytes;
    write();
  }

  void finish() override {
    finished_ = true;
    be_patient();
    write();
  }

  void on_close(Loop::Callback callback) override { closed_ = std::move(callback); }

  void close() {
    error_code ignored;
    socket_.close(ignored);
    deadline_.cancel();
  }

  [[nodiscard]] bool is_open() const override { return socket_.is_open(); }
  [[nodiscard]] std::size_t backlog() const override { return writing_.size() + unwritten_.size(); }
  [[nodiscard]] bool has_asked() const { return parser_.is_done(); }

 private:
  void handle(const HttpHandler& handler, error_code error) {
    if (!is_open()) return;
    deadline_.cancel();
    if (error == http::error::body_limit)
      return reply(error_reply(413, strfmt("the request is larger than {}", max_body_)));
    if (error == http::error::header_limit)
      return reply(error_reply(413, strfmt("the request's header is larger than {}", max_header)));
    if (error) return reply(error_reply(400, "the request is not HTTP"));

    auto& message = parser_.get();
    HttpRequest request{.method = std::string(message.method_string()), .body = std::move(message.body())};
    request.socket = socket_.native_handle();
    read_target(std::string(message.target()), request);
    for (const auto& field : message)
      request.headers.emplace(lowercase(std::string(field.name_string())), std::string(field.value()));
    handler(std::move(request),
            [self = shared_from_this()](HttpReply answer) { self->reply(std::move(answer)); });
  }

  void reply(HttpReply answer) {
    if (answer.take_over) return is_open() ? answer.take_over(Fd(socket_.release())) : void();
    sent_ = std::move(answer.sent);
    const std::string head = head_of(answer);
    unwritten_ = std::move(answer.body.insert(0, head));
    if (!answer.stream) return finish();
    write();
    // A client sends nothing after its request, so whatever comes is the end of the connection.
    socket_.async_wait(Protocol::socket::wait_read, [self = shared_from_this()](error_code) {
      self->close();
      if (self->closed_) std::exchange(self->closed_, nullptr)();
    });
    answer.stream(shared_from_this());
  }

  void write() {
    if (!writing_.empty()) return;
    if (unwritten_.empty()) {
      if (finished_) close();
      if (finished_ && sent_) std::exchange(sent_, nullptr)();
      return;
    }
    writing_ = std::exchange(unwritten_, {});
    asio::async_write(socket_, asio::buffer(writing_),
                      [self = shared_from_this()](error_code error, std::size_t) {
                        self->writing_ = std::string();
                        if (error) self->close();
                        self->write();
                      });
  }

  void be_patient() {
    deadline_.after(client_patience, [this] { close(); });
  }

  Protocol::socket socket_;
  Timer deadline_;
  Bytes max_body_;
  boost::beast::flat_buffer buffer_;
  http::request_parser<http::string_body> parser_;
  std::string writing_;
  std::string unwritten_;
  bool finished_ = false;
  Loop::Callback sent_;
  Loop::Callback closed_;
};

}  // namespace

class HttpServer::Listener : public std::enable_shared_from_this<Listener> {
 public:
  // Asio wants to be told the protocol, and uses it only to open sockets, which it does not do here.
  Listener(Loop& loop, Fd socket, const Rules& rules, HttpHandler handler)
      : loop_(loop),
        rules_(rules),
        acceptor_(loop.context(), Protocol(AF_UNSPEC, 0), socket.release()),
        pause_(loop),
        handler_(std::make_shared<const HttpHandler>(std::move(handler))) {}

  void accept() {
    acceptor_.async_accept([self = shared_from_this()](error_code error, Protocol::socket socket) {
      if (!self->acceptor_.is_open()) return;
      if (error) return self->pause_.after(accept_pause, [self] { self->accept(); });
      self->admit(std::move(socket));
      self->accept();
    });
  }

  void close() {
    error_code ignored;
    acceptor_.close(ignored);
    pause_.cancel();
    for (const std::weak_ptr<Connection>& one : connections_) {
      if (const auto connection = one.lock()) connection->close();
    }
  }

 private:
  void admit(Protocol::socket socket) {
    const int fd = socket.native_handle();
    if (rules_.owner_only && !peer_is_owner(fd) && !loopback_peer_is_owner(fd)) return;
    connections_.remove_if([](const auto& one) { return one.expired() || !one.lock()->is_open(); });
    if (connections_.size() >= rules_.max_connections) {
      const auto silent =
          std::ranges::find_if(connections_, [](const auto& one) { return !one.lock()->has_asked(); });
      if (silent == connections_.end()) return;
      silent->lock()->close();
    }
    const auto connection = std::make_shared<Connection>(loop_, std::move(socket), rules_.max_body);
    connections_.push_back(connection);
    connection->serve(handler_);
  }

  Loop& loop_;
  Rules rules_;
  asio::basic_socket_acceptor<Protocol> acceptor_;
  Timer pause_;
  std::shared_ptr<const HttpHandler> handler_;
  std::list<std::weak_ptr<Connection>> connections_;
};

HttpServer::HttpServer(Loop& loop, Fd listener, const Rules& rules, HttpHandler handler)
    : listener_(std::make_shared<Listener>(loop, std::move(listener), rules, std::move(handler))) {
  listener_->accept();
}

HttpServer::~HttpServer() { listener_->close(); }

}  // namespace gpuherd
