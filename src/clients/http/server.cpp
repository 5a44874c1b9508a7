#include "clients/http/server.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>
#include <poll.h>

#include <boost/asio/co_spawn.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/host_name.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/redirect_error.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/use_awaitable.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/status.hpp>
#include <boost/beast/http/string_body.hpp>
#include <charconv>
#include <optional>
#include <set>
#include <thread>

#include "clients/http/refusals.h"

namespace rowtide::http {
namespace {

namespace asio = boost::asio;
namespace wire = boost::beast::http;
using asio::awaitable;
using asio::use_awaitable;
using asio::ip::tcp;
using boost::system::error_code;
using boost::system::system_error;
using Parser = wire::request_parser<wire::string_body>;
using namespace std::chrono_literals;

constexpr std::size_t read_size = std::size_t{16} << 10;
// How many connections beyond the limit get a 503 at a time. Any more are just closed.
constexpr std::size_t refusals_at_once = 64;
constexpr auto linger_time = 2s;
// Proxies end a stream that is silent for long.
constexpr auto keep_alive_interval = 15s;

class Connection;

// What a server's connections share. Only the server's thread changes it.
struct ServerState {
  Limits limits;
  std::optional<asio::ssl::context> tls;
  Service* service = nullptr;
  std::set<Connection*> connections;
  std::size_t admitted = 0;
  std::size_t large_bodies = 0;
};

// Adds one to a counter for as long as it lives.
class ScopedCount {
 public:
  explicit ScopedCount(std::size_t& count) : count_(++count) {}
  ScopedCount(const ScopedCount&) = delete;
  ~ScopedCount() { --count_; }

 private:
  std::size_t& count_;
};

// How a response is to be sent.
struct Framing {
  bool keeps_alive = false;
  bool has_body = true;
  bool has_chunks = true;  // HTTP/1.0 has none.
};

std::string head_of(const Response& response, const Framing& framing) {
  const auto status = static_cast<wire::status>(response.status);
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", response.status,
                                 std::string_view(wire::obsolete_reason(status)));
  for (auto [name, value] : response.headers) {
    std::erase_if(value, absl::ascii_iscntrl);
    head += fmt::format("{}: {}\r\n", name, value);
  }
  if (response.events) {
    if (framing.has_chunks) head += "Transfer-Encoding: chunked\r\n";
  } else if (status != wire::status::no_content) {
    head += fmt::format("Content-Length: {}\r\n", response.body.size());
  }
  return head + (framing.keeps_alive ? "Connection: keep-alive" : "Connection: close") + "\r\n\r\n";
}

// One client's connection. It runs on the server's thread, and its coroutines throw system_error
// when the client has gone.
class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(ServerState& server, tcp::socket socket)
      : server_(server), socket_(std::move(socket)) {
    server_.connections.insert(this);
    if (server_.admitted < server_.limits.connections) admission_.emplace(server_.admitted);
  }
  ~Connection() { server_.connections.erase(this); }

  awaitable<void> run() {
    std::optional<Response> refused;
    try {
      co_await open();
      while (co_await exchange()) {
      }
    } catch (const Refusal& refusal) {
      refused = server_.service->refuse(refusal);
    }
    admission_.reset();
    if (refused) co_await send(*refused, Framing());
    co_await linger();
  }

  void abort() {
    error_code ignored;
    socket_.close(ignored);
    deadline_.cancel();
    signal_.cancel();
    gone_.request_stop();
  }

 private:
  awaitable<void> open() {
    socket_.set_option(tcp::no_delay(true));
    peer_ = socket_.remote_endpoint().address().to_string();
    close_after(admission_ ? server_.limits.header_time : linger_time);
    if (server_.tls) {
      constexpr char handshake_record = 22;
      char first = 0;
      co_await socket_.async_receive(asio::buffer(&first, 1), tcp::socket::message_peek,
                                     use_awaitable);
      if (first != handshake_record) throw needs_tls();
      tls_.emplace(socket_, *server_.tls);
      co_await tls_->async_handshake(asio::ssl::stream_base::server, use_awaitable);
    }
    if (!admission_) throw too_many_connections(server_.limits);
  }

  // One request and its response. Returns whether another may follow.
  awaitable<bool> exchange() {
    const Limits& limits = server_.limits;
    if (input_.size() == 0) co_await receive();
    Parser parser;
    parser.header_limit(static_cast<std::uint32_t>(limits.header_bytes));
    parser.body_limit(limits.body_bytes);
    refuse_after(limits.header_time);
    while (!parser.is_header_done()) co_await advance(parser);
    Request request = request_of(parser);

    std::optional<ScopedCount> large;
    if (parser.chunked() || parser.content_length().value_or(0) > limits.small_body_bytes) {
      if (server_.large_bodies >= limits.large_bodies) throw too_many_large_bodies(limits);
      large.emplace(server_.large_bodies);
    }
    const bool waits =
        absl::AsciiStrToLower(std::string(request.header("expect"))) == "100-continue";
    if (waits && parser.get().version() > 10) co_await write("HTTP/1.1 100 Continue\r\n\r\n");
    refuse_after(limits.body_time);
    while (!parser.is_done()) co_await advance(parser);
    request.body = std::move(parser.get().body());

    const Response response = co_await answer(request);
    large.reset();
    const Framing framing{.keeps_alive = parser.keep_alive() && !response.events,
                          .has_body = parser.get().method() != wire::verb::head,
                          .has_chunks = parser.get().version() > 10};
    co_await send(response, framing);
    close_after(limits.idle_time);
    co_return framing.keeps_alive;
  }

  Request request_of(const Parser& parser) const {
    const auto& head = parser.get();
    Request request{.method = head.method() == wire::verb::head ? "GET" : head.method_string(),
                    .peer = peer_,
                    .secure = tls_.has_value()};
    parse_target(head.target(), request);
    for (const auto& field : head) {
      std::string& value = request.headers[absl::AsciiStrToLower(std::string(field.name_string()))];
      if (!value.empty()) value += field.name() == wire::field::cookie ? "; " : ", ";
      value += field.value();
    }
    // A proxy could disagree about where such a body ends, which allows request smuggling.
    if (request.headers.contains("transfer-encoding") && !parser.chunked()) {
      throw malformed("The only Transfer-Encoding is chunked.");
    }
    return request;
  }

  awaitable<void> advance(Parser& parser) {
    error_code fault = wire::error::need_more;
    if (input_.size() > 0) input_.consume(parser.put(input_.data(), fault));
    if (fault == wire::error::body_limit) throw body_too_large(server_.limits);
    const bool needs_more = fault == wire::error::need_more;
    // The parser sets no limit on a chunk's own header.
    if (fault == wire::error::header_limit ||
        (needs_more && input_.size() > server_.limits.header_bytes)) {
      throw header_too_large(server_.limits);
    }
    if (fault && !needs_more) throw malformed(fault.message());
    if (needs_more) co_await receive();
  }

  awaitable<Response> answer(const Request& request) {
    deadline_.expires_at(asio::steady_timer::time_point::max());
    watch_for_hangup();
    Response response;
    bool is_done = false;
    const std::jthread worker([&, executor = socket_.get_executor()] {
      response = call_service(request);
      asio::post(executor, [&] {
        is_done = true;
        signal_.cancel();
      });
    });
    while (!is_done) co_await wait_for_signal(1h);
    co_return response;
  }

  // The one function that runs on another thread.
  Response call_service(const Request& request) const {
    try {
      return server_.service->answer(request, gone_.get_token());
    } catch (const Refusal& refusal) {
      return server_.service->refuse(refusal);
    } catch (const std::exception& failure) {
      return server_.service->refuse(Refusal(500, problem_of(failure)));
    }
  }

  void watch_for_hangup() {
    if (std::exchange(is_watching_, true)) return;
    socket_.async_wait(tcp::socket::wait_read, [self = shared_from_this()](error_code) {
      self->is_watching_ = false;
      pollfd state{.fd = self->socket_.native_handle(), .events = POLLRDHUP};
      if (poll(&state, 1, 0) != 1) return;
      self->gone_.request_stop();
      self->signal_.cancel();
    });
  }

  awaitable<void> send(const Response& response, Framing framing) {
    std::string bytes = head_of(response, framing);
    if (framing.has_body) bytes += response.body;
    if (!response.events) co_return co_await write(bytes);

    const auto end = [](EventStream* events) {
      events->on_change(nullptr);
      events->close();
    };
    const std::unique_ptr<EventStream, decltype(end)> events(response.events.get());
    co_await write(bytes);
    if (framing.has_body) co_await relay(*events, framing.has_chunks);
  }

  awaitable<void> relay(EventStream& events, bool has_chunks) {
    events.on_change([weak = weak_from_this(), executor = socket_.get_executor()] {
      asio::post(executor, [weak] {
        if (const auto self = weak.lock()) self->signal_.cancel();
      });
    });
    while (!gone_.stop_requested()) {
      std::optional<std::string> bytes = events.take();
      if (!bytes) break;
      if (bytes->empty()) {
        deadline_.expires_at(asio::steady_timer::time_point::max());
        if (co_await wait_for_signal(keep_alive_interval)) continue;
        bytes = ":\n\n";
      }
      if (has_chunks) bytes = fmt::format("{:x}\r\n{}\r\n", bytes->size(), *bytes);
      co_await write(*bytes);
    }
    if (has_chunks) co_await write("0\r\n\r\n");
  }

  // Closing with input unread would reset the connection, and could lose the client our response.
  awaitable<void> linger() {
    socket_.shutdown(tcp::socket::shutdown_send);
    close_after(linger_time);
    for (input_.clear();;)
      co_await socket_.async_read_some(input_.prepare(read_size), use_awaitable);
  }

  awaitable<void> receive() {
    error_code fault;
    auto token = asio::redirect_error(use_awaitable, fault);
    const auto space = input_.prepare(read_size);
    auto reading =
        tls_ ? tls_->async_read_some(space, token) : socket_.async_read_some(space, token);
    input_.commit(co_await std::move(reading));
    if (is_late_) throw too_slow(server_.limits);
    if (fault) throw system_error(fault);
  }

  awaitable<void> write(std::string_view bytes) {
    close_after(server_.limits.body_time);
    auto writing = tls_ ? asio::async_write(*tls_, asio::buffer(bytes), use_awaitable)
                        : asio::async_write(socket_, asio::buffer(bytes), use_awaitable);
    co_await std::move(writing);
  }

  // Returns false if the time passed first.
  awaitable<bool> wait_for_signal(std::chrono::milliseconds time) {
    error_code cancelled;
    signal_.expires_after(time);
    co_await signal_.async_wait(asio::redirect_error(use_awaitable, cancelled));
    co_return cancelled.failed();
  }

  void close_after(std::chrono::milliseconds time) { set_deadline(time, &Connection::abort); }
  void refuse_after(std::chrono::milliseconds time) { set_deadline(time, &Connection::end_input); }

  void end_input() {
    is_late_ = true;
    error_code ignored;
    socket_.shutdown(tcp::socket::shutdown_receive, ignored);
  }

  void set_deadline(std::chrono::milliseconds time, void (Connection::*act)()) {
    deadline_.expires_after(time);
    deadline_.async_wait([weak = weak_from_this(), act](error_code cancelled) {
      const auto self = weak.lock();
      // The deadline may have been extended while this call was queued.
      if (cancelled || !self || self->deadline_.expiry() > std::chrono::steady_clock::now()) return;
      std::invoke(act, *self);
    });
  }

  ServerState& server_;
  std::optional<ScopedCount> admission_;
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  std::string peer_;
  boost::beast::flat_buffer input_;
  asio::steady_timer deadline_{socket_.get_executor()};
  asio::steady_timer signal_{socket_.get_executor()};  // Cancelled to wake the coroutine.
  std::stop_source gone_;
  bool is_late_ = false;
  bool is_watching_ = false;
};

asio::ssl::context tls_context(const ServerOptions& options) {
  asio::ssl::context context(asio::ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  context.set_password_callback([](auto...) { return std::string(); });  // Never ask a terminal.
  std::filesystem::path file = options.certificate;
  try {
    context.use_certificate_chain_file(file);
    if (!options.key.empty()) file = options.key;
    context.use_private_key_file(file, asio::ssl::context::pem);
    return context;
  } catch (const system_error& error) {
    throw Error({.code = "config.tls",
                 .summary = fmt::format("Cannot use {} for HTTPS.", file.string()),
                 .cause = exists(file) ? error.code().message() : "There is no such file.",
                 .fix = "Give the certificate chain and its key in PEM, with no passphrase."});
  }
}

tcp::endpoint endpoint_of(asio::io_context& io, std::string_view listen) {
  const std::size_t colon = listen.rfind(':');
  const bool has_host = colon != std::string_view::npos;
  const std::string_view digits = has_host ? listen.substr(colon + 1) : listen;
  std::string host(has_host ? listen.substr(0, colon) : "127.0.0.1");
  std::erase_if(host, [](char c) { return c == '[' || c == ']'; });
  std::uint16_t port = 0;
  const auto [end, fault] = std::from_chars(digits.begin(), digits.end(), port);
  if (fault != std::errc() || end != digits.end() || host.empty() || host.contains('/')) {
    throw Error({.code = "config.listen",
                 .summary = fmt::format("\"{}\" is not an address to listen on.", listen),
                 .fix = "Write HOST:PORT, as 127.0.0.1:1717, 0.0.0.0:1717 or [::1]:1717."});
  }
  return {tcp::resolver(io).resolve(host, "").begin()->endpoint().address(), port};
}

}  // namespace

class Server::Listener {
 public:
  explicit Listener(const ServerOptions& options) : server_{.limits = options.limits} {
    if (!options.certificate.empty()) server_.tls = tls_context(options);
    try {
      acceptor_ = tcp::acceptor(io_, endpoint_of(io_, options.listen));
      endpoint_ = acceptor_.local_endpoint();
    } catch (const system_error& error) {
      throw Error({.code = "http.cannot_listen",
                   .summary = fmt::format("Cannot listen on {}.", options.listen),
                   .cause = error.code().message(),
                   .fix = "Stop what uses that port, or name another address of this machine."});
    }
  }

  asio::ip::address address() const { return endpoint_.address(); }

  std::string url() const {
    std::string host = address().to_string();
    if (address().is_v6()) host = "[" + host + "]";
    if (address().is_unspecified()) host = asio::ip::host_name();
    return fmt::format("{}://{}:{}", server_.tls ? "https" : "http", host, endpoint_.port());
  }

  void run(Service& service, Stop stop) {
    server_.service = &service;
    accept();
    const std::stop_callback on_stop(stop, [this] { asio::post(io_, [this] { close(); }); });
    io_.run();
  }

 private:
  void accept() {
    acceptor_.async_accept([this](error_code fault, tcp::socket socket) {
      if (!acceptor_.is_open()) return;
      if (fault) {  // As when the process is out of file descriptors, which may pass.
        pause_.expires_after(100ms);
        pause_.async_wait([this](error_code) { accept(); });
        return;
      }
      if (server_.connections.size() < server_.limits.connections + refusals_at_once) {
        const auto connection = std::make_shared<Connection>(server_, std::move(socket));
        asio::co_spawn(io_, connection->run(),
                       [connection](const std::exception_ptr&) { connection->abort(); });
      }
      accept();
    });
  }

  void close() {
    acceptor_.close();
    for (Connection* connection : server_.connections) connection->abort();
  }

  ServerState server_;
  asio::io_context io_;
  tcp::acceptor acceptor_{io_};
  tcp::endpoint endpoint_;
  asio::steady_timer pause_{io_};
};

Server::Server(const ServerOptions& options) : listener_(std::make_unique<Listener>(options)) {}

Server::~Server() = default;

std::string Server::url() const { return listener_->url(); }

bool Server::is_loopback() const { return listener_->address().is_loopback(); }

void Server::run(Service& service, Stop stop) { listener_->run(service, stop); }

}  // namespace rowtide::http
