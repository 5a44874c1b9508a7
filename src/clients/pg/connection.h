#pragma once

#include <libpq-fe.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/pool.h"
#include "base/stop.h"
#include "clients/pg/bytes.h"
#include "clients/pg/server_error.h"
#include "clients/pg/session.h"
#include "sdk/connector.h"

namespace rowtide::postgres {

using pg::Clock;
using pg::parse_number;
using pg::Record;
using pg::Result;
using pg::RowVisitor;

// One message of a COPY or of the replication stream.
struct CopyMessage {
  Handle<char, PQfreemem> owner;
  std::span<char> bytes;

  explicit operator bool() const { return owner != nullptr; }
};

// A session whose settings make every value print in its canonical encoding. A statement that fails
// throws ServerError.
//
// Behind a pooler, the server's session may serve another client after any transaction. So there
// each transaction makes the settings for itself, and no prepared statement has a name.
//
// Parameters are sent in binary form, so a statement must declare each as text or text[].
class Connection : public pg::Session {
 public:
  enum class Mode : std::uint8_t { sql, replication };

  // Borrows `endpoint`.
  Connection(const Endpoint& endpoint, Mode mode, Stop stop);

  bool is_behind_pooler() const { return is_behind_pooler_; }
  // Whether a pooler is seen to lend this connection's server session to others between
  // transactions.
  bool shares_session(Stop stop);
  // Adds to the settings that the connection keeps in force. Each is written as `name = value`.
  void pin(std::span<const std::string> settings, Stop stop);
  // The server's system identifier, which its physical copies have too. Empty if the role may
  // neither call pg_control_system() nor replicate.
  std::string system_id(Stop stop);
  std::string database_oid(Stop stop);

  int version() const { return PQserverVersion(handle()); }  // 150013 is 15.13.
  int major_version() const { return version() / 10'000; }

  Result query(const std::string& sql, Row parameters, Stop stop);
  // Prepares the statement on its first use, because a catalog query takes longer to plan than run.
  Result query(const std::string& sql, std::initializer_list<std::string_view> parameters,
               Stop stop);

  // These hold one row at a time, however many there are.
  void visit_rows(const std::string& query, Row parameters, const RowVisitor& visit, Stop stop);
  // `statements` hold one COPY ... TO STDOUT. Returns the result of the last.
  Result copy_out(const std::string& statements, const RowVisitor& visit, Stop stop);
  // `destination` is a table and its column list.
  void copy_in(const std::string& destination, const Rows& rows, Stop stop) {
    copy_in("", destination, rows, stop);
  }
  // The same after `statements`, which then need no round trip of their own.
  void copy_in(std::string_view statements, const std::string& destination, const Rows& rows,
               Stop stop);
  // Within a transaction: runs a prepared statement with each row as its parameters, without
  // waiting between them.
  void run_for_each(const std::string& sql, const Rows& rows, Stop stop);

  // For the replication stream, once run() has started it.
  // The next message that receive() has taken in, if there is one. Throws if the stream has ended.
  CopyMessage next_message(Stop stop);
  void send_message(std::string_view bytes, Stop stop);
  // Buffers a message, which goes out with the next send_message().
  void queue_message(std::string_view bytes);

 private:
  void set_up(Stop stop);
  void require_usable_pooler(Stop stop);
  std::string read_system_id(Stop stop);
  // Runs `work` with the pinned settings in force. Behind a pooler that takes a transaction,
  // because a statement of the extended protocol cannot share a message with the settings.
  void with_settings(const std::function<void()>& work, Stop stop);
  void send_query(const std::string& sql, Row parameters, Stop stop);
  void send_prepared(const std::string& name, Row parameters);

  // Returns false once the COPY has ended. `message` is left empty if none has arrived yet.
  bool take_copy_message(CopyMessage& message);
  std::string prepared(const std::string& sql, Stop stop);
  Result await_pipeline(Stop stop);

  const Endpoint& endpoint_;
  const Mode mode_;
  bool is_behind_pooler_ = false;
  std::optional<std::string> system_id_;
  std::optional<std::string> database_oid_;
  std::map<std::string, std::string> prepared_names_;  // By statement.
};

// Opens a Mode::sql connection that `address` has admitted.
std::unique_ptr<Connection> open_for_pool(const Endpoint& endpoint, AddressWatch& address,
                                          Stop stop);

// A pool of Mode::sql connections that all reach one database. Borrows `endpoint` and `address`.
class ConnectionPool : public Pool<Connection> {
 public:
  // Holds this many eighths of the endpoint's `max_connections`.
  ConnectionPool(const Endpoint& endpoint, AddressWatch& address, std::int64_t eighths);
};

}  // namespace rowtide::postgres
