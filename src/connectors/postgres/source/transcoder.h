#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/postgres/connection.h"

namespace rowtide::postgres {

// Turns a database's own bytes into UTF-8. Left to the server, one byte with no such form would
// fail a whole copy or stream, so rows are read unconverted and such a value becomes a stray. Each
// character is still what the server makes of it: it is asked once. Safe for several threads.
class Transcoder {
 public:
  // Borrows `pool`, of which no caller may hold a connection.
  explicit Transcoder(ConnectionPool& pool) : pool_(pool) {}

  // Returns `bytes` themselves or the contents of `buffer`.
  std::string_view to_utf8(const std::string& encoding, std::string_view bytes, std::string& buffer,
                           Stop stop);
  // Passes rows in the connection's server encoding on to `visit`, which it borrows.
  RowVisitor before(const Connection& connection, const RowVisitor& visit, Stop stop);

 private:
  const std::optional<std::string>& character(const std::string& encoding, std::string_view bytes,
                                              Stop stop);

  ConnectionPool& pool_;
  std::mutex mutex_;
  std::map<std::string, std::optional<std::string>, std::less<>>
      characters_;  // By bytes and encoding.
};

// Whether the database's bytes are other than UTF-8, or may be.
bool needs_transcoding(const Connection& connection);
// A condition that is true. From the moment of its test, which is after the statement and its
// parameters have been read, until the transaction ends, the server sends its own bytes.
std::string sending_own_bytes(const Connection& connection);
// SQL for a value, even if it is a stray.
std::string value_literal(Cell value);

}  // namespace rowtide::postgres
