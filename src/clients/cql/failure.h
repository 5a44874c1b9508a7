#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace rowtide::cql {

// The kind of a Failure.
enum class Fault : std::uint8_t {
  // Found by the client.
  bad_tls_file,
  cannot_connect,
  tls,
  password_in_clear,
  connection_lost,
  no_answer,
  malformed,
  datacenter_needed,  // The message lists the cluster's datacenters.
  wrong_datacenter,   // The message lists the cluster's datacenters.
  unknown_keyspace,   // The message is its name.

  // Reported by a node.
  protocol,
  login,
  unavailable,
  overloaded,
  bootstrapping,
  replica_timeout,
  replica_failure,
  truncate,
  internal,
  unauthorized,
  invalid,
  refused,  // Any other fault of the request itself.
  unprepared,
};

// Whether a write that failed this way may have been applied, or may still be.
constexpr bool has_unknown_outcome(Fault fault) {
  using enum Fault;
  return fault == connection_lost || fault == no_answer || fault == replica_timeout ||
         fault == replica_failure || fault == truncate || fault == internal || fault == overloaded;
}

// The same request may succeed a little later, or on another node.
constexpr bool is_transient(Fault fault) {
  using enum Fault;
  return has_unknown_outcome(fault) || fault == unavailable || fault == bootstrapping;
}

// The only exception that this client throws, apart from Cancelled. Never holds a password.
class Failure : public std::runtime_error {
 public:
  Failure(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}

  Fault fault() const noexcept { return fault_; }

 private:
  Fault fault_;
};

}  // namespace rowtide::cql
