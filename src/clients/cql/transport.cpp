#include "clients/cql/transport.h"

#include <boost/asio/connect.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>
#include <boost/asio/write.hpp>

#include <array>
#include <limits>
#include <thread>
#include <utility>
#include <vector>

#include "base/mutex.h"

namespace rowtide::cql {
namespace {

namespace asio = boost::asio;
using asio::ip::tcp;
using boost::system::error_code;

asio::ssl::context tls_context(const TlsOptions& options) {
  asio::ssl::context context(asio::ssl::context::tls_client);
  SSL_CTX_set_min_proto_version(context.native_handle(), TLS1_2_VERSION);
  context.set_verify_mode(asio::ssl::verify_peer);
  context.set_password_callback([password = options.key_password](auto...) { return password; });
  std::string file = options.ca_file;
  try {
    file.empty() ? context.set_default_verify_paths() : context.load_verify_file(file);
    if (options.certificate_file.empty()) return context;
    file = options.certificate_file;
    context.use_certificate_chain_file(file);
    if (!options.key_file.empty()) file = options.key_file;
    context.use_private_key_file(file, asio::ssl::context::pem);
    return context;
  } catch (const boost::system::system_error& error) {
    throw Failure(Fault::bad_tls_file, file + ": " + error.code().message());
  }
}

// Only the transport's thread touches the socket and its buffers. Other threads reach them through
// later().
class SocketChannel final : public Channel, public std::enable_shared_from_this<SocketChannel> {
 public:
  SocketChannel(asio::io_context& io, Address address, Version version)
      : io_(io), address_(std::move(address)), version_(version), resolver_(io), socket_(io) {}

  void encrypt(asio::ssl::context& context, bool checks_host_name) {
    SSL* ssl = tls_.emplace(socket_, context).native_handle();
    const char* host = address_.host.c_str();
    error_code is_a_name;
    asio::ip::make_address(host, is_a_name);
    if (is_a_name) {
      SSL_ctrl(ssl, SSL_CTRL_SET_TLSEXT_HOSTNAME, TLSEXT_NAMETYPE_host_name, address_.host.data());
    }
    if (checks_host_name && SSL_set1_host(ssl, host) != 1) throw std::bad_alloc{};
  }

  void start() {
    later([this] {
      resolver_.async_resolve(
          address_.host, std::to_string(address_.port),
          then(Fault::cannot_connect, [this](const auto& endpoints) { connect(endpoints); }));
    });
  }

  void send(const Request& request, Handler handler) override {
    Lock lock(mutex_);
    const std::optional<std::int16_t> stream = closed_ ? std::nullopt : free_stream();
    if (!stream) {
      const Failure reason = closed_.value_or(Failure(Fault::overloaded, "No stream is free."));
      lock.unlock();
      handler({.failure = reason});
      return;
    }
    handlers_[static_cast<std::size_t>(*stream)] = std::move(handler);
    append_request(outbox_, version_,
                   {.stream = *stream, .opcode = request.opcode, .body = request.body});
    if (!std::exchange(will_flush_, true)) later([this] { flush(); });
  }

  void close(const Failure& reason) override {
    const Failure named(reason.fault(), to_string(address_) + ": " + reason.what());
    std::vector<Handler> waiting;
    {
      const Lock lock(mutex_);
      if (closed_) return;
      closed_ = named;
      waiting.swap(handlers_);
    }
    later([this] {
      error_code ignored;
      resolver_.cancel();
      socket_.set_option(tcp::socket::linger(true, 0), ignored);
      socket_.close(ignored);
    });
    for (const Handler& handler : waiting) {
      if (handler) handler({.failure = named});
    }
  }

  bool is_open() const override {
    const Lock lock(mutex_);
    return !closed_;
  }

 private:
  void later(std::function<void()> work) {
    asio::post(io_, [self = shared_from_this(), work = std::move(work)] { work(); });
  }

  // A completion handler that calls `next`, or on an error closes the channel with `fault`.
  template <typename Next>
  struct Step {
    std::shared_ptr<SocketChannel> channel;
    Fault fault;
    Next next;

    void operator()(const error_code& error, const auto&... results) const {
      if (error) channel->close(channel->failure_of(error, fault));
      if (channel->is_open()) next(results...);
    }
  };

  template <typename Next>
  Step<Next> then(Fault fault, Next next) {
    return {shared_from_this(), fault, std::move(next)};
  }

  Failure failure_of(const error_code& error, Fault fault) {
    // Under TLS 1.3 a client hears that its certificate is refused only when it first reads.
    if (error.category() != asio::error::get_ssl_category()) return {fault, error.message()};
    const long verdict = SSL_get_verify_result(tls_->native_handle());
    return {Fault::tls,
            verdict == X509_V_OK ? error.message() : X509_verify_cert_error_string(verdict)};
  }

  void connect(const tcp::resolver::results_type& endpoints) {
    const auto connected = [this](const tcp::endpoint&) {
      error_code ignored;
      socket_.set_option(tcp::no_delay(true), ignored);
      socket_.set_option(tcp::socket::keep_alive(true), ignored);
      if (tls_) {
        tls_->async_handshake(asio::ssl::stream_base::client,
                              then(Fault::cannot_connect, [this] { begin(); }));
      } else {
        begin();
      }
    };
    asio::async_connect(socket_, endpoints, then(Fault::cannot_connect, connected));
  }

  void begin() {
    receive();
    flush();
  }

  // Requests that gather during one write go out together in the next.
  void flush() {
    sending_.clear();
    {
      const Lock lock(mutex_);
      sending_.swap(outbox_);
      will_flush_ = !sending_.empty();
    }
    if (sending_.empty()) return;
    auto next = then(Fault::connection_lost, [this](std::size_t) { flush(); });
    tls_ ? asio::async_write(*tls_, asio::buffer(sending_), std::move(next))
         : asio::async_write(socket_, asio::buffer(sending_), std::move(next));
  }

  void receive() {
    auto next = then(Fault::connection_lost, [this](std::size_t size) {
      try {
        splitter_.feed({received_.data(), size});
        while (const std::optional<Frame> frame = splitter_.next()) deliver(*frame);
        receive();
      } catch (const Failure& failure) {
        close(failure);
      }
    });
    tls_ ? tls_->async_read_some(asio::buffer(received_), std::move(next))
         : socket_.async_read_some(asio::buffer(received_), std::move(next));
  }

  void deliver(const Frame& frame) {
    Response response = parse_response(frame);
    Handler handler;
    {
      const Lock lock(mutex_);
      const auto stream = static_cast<std::size_t>(frame.stream);
      if (stream >= handlers_.size() || !handlers_[stream]) {
        throw response.failure.value_or(Failure(Fault::malformed, "An answer has no request."));
      }
      handler = std::exchange(handlers_[stream], nullptr);
      free_streams_.push_back(frame.stream);
    }
    handler(std::move(response));
  }

  std::optional<std::int16_t> free_stream() REQUIRES(mutex_) {
    if (free_streams_.empty()) {
      if (handlers_.size() > std::numeric_limits<std::int16_t>::max()) return std::nullopt;
      handlers_.emplace_back();
      return static_cast<std::int16_t>(handlers_.size() - 1);
    }
    const std::int16_t stream = free_streams_.back();
    free_streams_.pop_back();
    return stream;
  }

  asio::io_context& io_;
  Address address_;
  const Version version_;
  tcp::resolver resolver_;
  tcp::socket socket_;
  std::optional<asio::ssl::stream<tcp::socket&>> tls_;
  std::array<char, std::size_t{64} << 10> received_{};
  FrameSplitter splitter_;
  std::string sending_;

  mutable Mutex mutex_;
  std::string outbox_ GUARDED_BY(mutex_);
  bool will_flush_ GUARDED_BY(mutex_) = true;         // Connecting ends with a flush.
  std::vector<Handler> handlers_ GUARDED_BY(mutex_);  // By stream.
  std::vector<std::int16_t> free_streams_ GUARDED_BY(mutex_);
  std::optional<Failure> closed_ GUARDED_BY(mutex_);
};

class SocketTransport final : public Transport {
 public:
  explicit SocketTransport(const std::optional<TlsOptions>& tls)
      : context_(tls ? std::optional(tls_context(*tls)) : std::nullopt),
        checks_host_name_(tls && tls->checks_host_name) {}

  ~SocketTransport() override { io_.stop(); }

  std::shared_ptr<Channel> open(const Address& address, Version version) override {
    const auto channel = std::make_shared<SocketChannel>(io_, address, version);
    if (context_) channel->encrypt(*context_, checks_host_name_);
    channel->start();
    return channel;
  }

 private:
  std::optional<asio::ssl::context> context_;
  const bool checks_host_name_;
  asio::io_context io_{1};
  asio::executor_work_guard<asio::io_context::executor_type> busy_{io_.get_executor()};
  std::jthread thread_{[this] { io_.run(); }};
};

}  // namespace

std::unique_ptr<Transport> make_transport(const std::optional<TlsOptions>& tls) {
  return std::make_unique<SocketTransport>(tls);
}

}  // namespace rowtide::cql
