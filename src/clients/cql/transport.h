#pragma once

#include <functional>
#include <memory>
#include <optional>

#include "clients/cql/options.h"
#include "clients/cql/request.h"
#include "clients/cql/response.h"

namespace rowtide::cql {

// One socket, with many requests in flight. Safe to call from several threads, and never blocks.
class Channel {
 public:
  // Called just once, on any thread. It must not block or throw.
  using Handler = std::function<void(Response)>;

  virtual ~Channel() = default;

  virtual void send(const Request& request, Handler handler) = 0;
  // Discards what is not yet sent, and ends every request, now and later, with `reason`.
  virtual void close(const Failure& reason) = 0;
  virtual bool is_open() const = 0;
};

// The thread that serves all of a client's sockets. Its channels must not outlive it.
class Transport {
 public:
  virtual ~Transport() = default;

  // Returns at once. Requests wait until it is connected, and fail if it cannot be.
  virtual std::shared_ptr<Channel> open(const Address& address, Version version) = 0;
};

// Throws Fault::bad_tls_file.
std::unique_ptr<Transport> make_transport(const std::optional<TlsOptions>& tls);

}  // namespace rowtide::cql
