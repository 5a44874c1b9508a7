#pragma once

#include <chrono>
#include <cstddef>
#include <filesystem>
#include <memory>
#include <string>

#include "base/stop.h"
#include "clients/http/message.h"

namespace rowtide::http {

// The limits that a server sets its clients.
struct Limits {
  std::size_t header_bytes = std::size_t{32} << 10;  // Includes the URL.
  std::size_t body_bytes = std::size_t{4} << 20;
  std::size_t connections = 256;
  // Bounds memory: only so many requests at once may have a body over `small_body_bytes`.
  std::size_t large_bodies = 16;
  std::size_t small_body_bytes = std::size_t{64} << 10;

  std::chrono::milliseconds header_time = std::chrono::seconds(10);  // From its first byte.
  // For a client to send a request's body, or to take a response.
  std::chrono::milliseconds body_time = std::chrono::seconds(30);
  std::chrono::milliseconds idle_time = std::chrono::seconds(60);  // Between requests.
};

// What a Server hands its requests to.
class Service {
 public:
  virtual ~Service() = default;

  // Each call has a thread of its own, and may block until `stop`: the client has gone, or the
  // server is stopping. HEAD comes as GET. It may throw a Refusal.
  virtual Response answer(const Request& request, Stop stop) = 0;
  // The response for a refused request. It may run on the server's thread, so it must not block.
  virtual Response refuse(const Refusal& refusal) const = 0;
};

// Where and how a Server listens.
struct ServerOptions {
  // HOST:PORT, or PORT alone for loopback. Port 0 is any that is free.
  std::string listen;
  // For HTTPS, in PEM. Without `key`, the certificate's file holds the key too.
  std::filesystem::path certificate;
  std::filesystem::path key;
  Limits limits;
};

// HTTP/1.1. One thread moves the bytes of all connections, and sleeps while there are none to move.
class Server {
 public:
  // Binds the port. Throws Error.
  explicit Server(const ServerOptions& options);
  ~Server();

  // As "http://127.0.0.1:1717".
  std::string url() const;
  bool is_loopback() const;

  // Serves until `stop`, and returns once every call to `service` has returned. Call it only once.
  void run(Service& service, Stop stop);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace rowtide::http
