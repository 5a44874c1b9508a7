#pragma once

#include <chrono>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "base/stop.h"
#include "clients/cql/frame.h"
#include "clients/cql/request.h"
#include "clients/cql/response.h"

namespace rowtide::cql {

inline constexpr std::uint16_t usual_port = 9042;

struct Address {
  std::string host;
  std::uint16_t port = usual_port;

  auto operator<=>(const Address&) const = default;
};

inline std::string to_string(const Address& address) {
  const std::string& host = address.host;
  return (host.contains(':') ? '[' + host + ']' : host) + ':' + std::to_string(address.port);
}

// How to encrypt connections. The files are in PEM form.
struct TlsOptions {
  std::string ca_file;           // Empty: the system's authorities.
  std::string certificate_file;  // Empty: the client has no certificate.
  std::string key_file;          // Empty: the key is in `certificate_file`.
  std::string key_password;
  bool checks_host_name = true;
};

// How to reach a cluster and log in to it.
struct ClusterOptions {
  std::vector<Address> contacts;
  std::string user;
  std::string password;
  std::string datacenter;          // May be empty if the cluster has only one.
  bool discovers_nodes = true;     // If not, requests go to `contacts` alone.
  std::optional<Version> version;  // Absent: the highest that the first node supports.
  std::optional<TlsOptions> tls;
  // Whether a node may be sent the password without TLS. Empty: any may.
  std::function<bool(const std::string& host)> takes_clear_password;
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(10);
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
};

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

  // Returns at once. Requests wait until the channel has connected, and fail if it cannot.
  virtual std::shared_ptr<Channel> open(const Address& address, Version version) = 0;
};

// Throws Fault::bad_tls_file.
std::unique_ptr<Transport> make_transport(const std::optional<TlsOptions>& tls);

using Clock = std::chrono::steady_clock;

// Collects the responses to one thread's requests. A response may safely arrive after the inbox has
// been destroyed.
class Inbox {
 public:
  struct Reply {
    std::size_t tag = 0;
    Response response;
  };

  Channel::Handler handler_for(std::size_t tag) const {
    return [shared = shared_, tag](Response response) {
      {
        const Lock lock(shared->mutex);
        shared->replies.push_back({tag, std::move(response)});
      }
      shared->arrived.notify_one();
    };
  }

  // Waits for a reply, and returns all that have arrived. Returns none if `deadline` passes first.
  std::vector<Reply> take(Clock::time_point deadline, Stop stop) {
    Shared& shared = *shared_;
    Lock lock(shared.mutex);
    shared.arrived.wait_until(lock, stop, deadline,
                              [&]() REQUIRES(shared.mutex) { return !shared.replies.empty(); });
    throw_if_stopped(stop);
    return std::exchange(shared.replies, {});
  }

 private:
  struct Shared {
    Mutex mutex;
    ConditionVariable arrived;
    std::vector<Reply> replies GUARDED_BY(mutex);
  };

  std::shared_ptr<Shared> shared_ = std::make_shared<Shared>();
};

}  // namespace rowtide::cql
