#pragma once

#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/mutex.h"
#include "clients/pg/connection.h"

namespace rowtide::postgres {

// Converts text from the database's encoding to UTF-8. If the server did that, one character with
// no UTF-8 form would fail a whole copy or stream. So rows are read unconverted, and such a value
// becomes a type mismatch. The server is asked once for each distinct character, so the result is
// the same as its own. Safe to call from several threads.
class Transcoder {
 public:
  // Borrows `pool`. Callers must not hold one of its connections, or they could wait for
  // themselves.
  explicit Transcoder(ConnectionPool& pool) : pool_(pool) {}

  // Returns `bytes` themselves or the contents of `buffer`.
  std::string_view to_utf8(const std::string& encoding, std::string_view bytes, std::string& buffer,
                           Stop stop);
  // Returns a visitor that converts each row from the connection's server encoding and passes it on
  // to `visit`, which it borrows.
  RowVisitor before(const Connection& connection, const RowVisitor& visit, Stop stop);

 private:
  const std::optional<std::string>& character(const std::string& encoding, std::string_view bytes,
                                              Stop stop) REQUIRES(mutex_);

  ConnectionPool& pool_;
  Mutex mutex_;
  // By bytes and encoding. Absent for a character that has no UTF-8 form.
  std::map<std::string, std::optional<std::string>> characters_ GUARDED_BY(mutex_);
};

// Whether the database's encoding is other than UTF-8.
bool needs_transcoding(const Connection& connection);
// An SQL condition that is always true, and makes the server send unconverted bytes until the
// transaction ends. It takes effect after the statement and its parameters have been read as UTF-8.
std::string sending_raw_bytes(const Connection& connection);
// An SQL literal for a value. For a type mismatch, it has the original bytes.
std::string value_literal(Cell value);

}  // namespace rowtide::postgres
