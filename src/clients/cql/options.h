#pragma once

#include <chrono>
#include <compare>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "clients/cql/frame.h"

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

// The files are in PEM form.
struct TlsOptions {
  std::string ca_file;           // Empty: the system's authorities.
  std::string certificate_file;  // Empty: the client has no certificate.
  std::string key_file;          // Empty: the key is in `certificate_file`.
  std::string key_password;
  bool checks_host_name = true;
};

struct ClusterOptions {
  std::vector<Address> contacts;
  std::string user;
  std::string password;
  std::string datacenter;          // Empty: the only one.
  bool discovers_nodes = true;     // If not, requests go to `contacts` alone.
  std::optional<Version> version;  // Absent: the highest that the first node has.
  std::optional<TlsOptions> tls;
  // Whether a node may be sent the password without TLS. Empty: any may.
  std::function<bool(const std::string& host)> takes_clear_password;
  std::chrono::milliseconds connect_timeout = std::chrono::seconds(10);
  std::chrono::milliseconds timeout = std::chrono::seconds(30);
};

}  // namespace rowtide::cql
