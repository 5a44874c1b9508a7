#pragma once

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "clients/pg/connection.h"

namespace rowtide::postgres {

// A marked write is one made under a replication origin whose name has this prefix. Other pipelines
// and later releases rely on it. The log names a transaction's origin in every supported version.
inline constexpr std::string_view origin_prefix = "rowtide_";
// A WriteBatch::note is a logical message with this prefix, before its transaction's first change.
inline constexpr std::string_view note_prefix = "rowtide.note";

// The replication origins of one pipeline in one database. Only one session can hold an origin, and
// a server has room for few, so marked writes share a small pool with an origin for each of its
// connections. Safe to call from several threads.
class Origins {
 public:
  // Borrows `endpoint` and `address`.
  Origins(const Endpoint& endpoint, AddressWatch& address, const std::string& pipeline);

  Pool<Connection>& pool() { return pool_; }

  static Check check(Connection& connection, Stop stop);
  // Drops the origins that no session holds, and names each. They are made again when needed.
  std::vector<std::string> release(Connection& connection, Stop stop) const;
  // See TableTarget::leftovers().
  std::vector<std::string> leftovers() const;

 private:
  std::unique_ptr<Connection> connect(AddressWatch& address, Stop stop) const;

  const Endpoint& endpoint_;
  std::string stem_;  // Each name is this and a number.
  Pool<Connection> pool_;
};

}  // namespace rowtide::postgres
