#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace rowtide::cql {

enum class Fault : std::uint8_t {
  // Found by the client.
  bad_tls_file,
  cannot_connect,
  tls,
  password_in_clear,
  connection_lost,
  no_answer,
  malformed,
  datacenter_needed,  // The message lists those that there are.
  wrong_datacenter,   // Likewise.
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

// A write that ended so may have been applied, or may yet be.
constexpr bool leaves_doubt(Fault fault) {
  using enum Fault;
  return fault == connection_lost || fault == no_answer || fault == replica_timeout ||
         fault == replica_failure || fault == truncate || fault == internal || fault == overloaded;
}

// The same request may succeed a little later, or on another node.
constexpr bool may_pass(Fault fault) {
  using enum Fault;
  return leaves_doubt(fault) || fault == unavailable || fault == bootstrapping;
}

// All that this client throws, apart from Cancelled. Never holds a password.
class Failure : public std::runtime_error {
 public:
  Failure(Fault fault, const std::string& message) : std::runtime_error(message), fault_(fault) {}

  Fault fault() const noexcept { return fault_; }

 private:
  Fault fault_;
};

}  // namespace rowtide::cql
