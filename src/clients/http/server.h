#pragma once

#include <filesystem>
#include <memory>
#include <string>

#include "base/stop.h"
#include "clients/http/limits.h"
#include "clients/http/message.h"

namespace rowtide::http {

class Service {
 public:
  virtual ~Service() = default;

  // Each call has a thread of its own, and may block until `stop`: the client has gone, or the
  // server is stopping. HEAD comes as GET. It may throw a Refusal.
  virtual Response answer(const Request& request, Stop stop) = 0;
  // Must not block.
  virtual Response refuse(const Refusal& refusal) const = 0;
};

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
  // Takes the port. Throws Error.
  explicit Server(const ServerOptions& options);
  ~Server();

  // As "http://127.0.0.1:1717".
  std::string url() const;
  bool is_loopback() const;

  // Serves until `stop`, and returns once every call of `service` has. Call it once.
  void run(Service& service, Stop stop);

 private:
  class Listener;
  std::unique_ptr<Listener> listener_;
};

}  // namespace rowtide::http
