#pragma once

#include <libpq-fe.h>

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/stop.h"
#include "clients/pg/errors.h"
#include "clients/pg/result.h"
#include "sdk/address_watch.h"
#include "sdk/connector.h"
#include "sdk/query.h"

namespace rowtide::pg {

using Clock = std::chrono::steady_clock;

// Borrows the row for the call.
using RowVisitor = std::function<void(Row)>;

// How one system that speaks PostgreSQL's protocol differs from another. `server` is always the
// endpoint as to_string() shows it.
struct Flavour {
  using Explainer = Problem (*)(std::string_view message, std::string_view server);

  std::optional<std::uint16_t> usual_port;  // Absent: libpq's own.
  // Whether an unset sslmode means verify-full for another machine, and require for this one.
  bool verifies_by_default = false;
  Explainer connect_problem = nullptr;  // From libpq's verbose message.
  Explainer connection_lost = nullptr;
  Explainer went_silent = nullptr;
  // Throws the Error of a statement that failed.
  void (*fail)(const Diagnostics& diagnostics, std::string_view server) = nullptr;
};

// A libpq connection. One thread at a time.
//
// Only the look-up of a host's name blocks inside libpq. Each call throws Cancelled on a stop, and
// Error if a statement fails, the connection breaks or the server stays silent for `query_timeout`.
// A transaction that an exception interrupts makes the session not reusable(), so closing it rolls
// back.
class Session : public WatchedConnection {
 public:
  Session(const Session&) = delete;
  Session& operator=(const Session&) = delete;

  bool reusable();
  bool is_between_transactions() const { return PQtransactionStatus(handle()) == PQTRANS_IDLE; }
  std::string user() const { return PQuser(handle()); }
  std::string database() const { return PQdb(handle()); }
  int socket() const { return PQsocket(handle()); }
  // A setting that the server reports by itself, such as server_encoding.
  std::string reported(const char* setting) const;

  // Runs one or more statements, and returns the result of the last.
  Result run(const std::string& sql, Stop stop);
  // Like run(), with no time limit. Calls `waiting` after `first_period`, and then at intervals
  // that double up to a second.
  Result run_patiently(const std::string& sql, const std::function<void()>& waiting, Stop stop,
                       std::chrono::milliseconds first_period = std::chrono::seconds(1));
  // Holds one row at a time, however many there are.
  void visit_rows(const std::string& query, const RowVisitor& visit, Stop stop);
  // Runs one statement of a user's in a read-only transaction. The session is then good only for
  // closing, which cancels what is left of the statement and rolls back. `setup` runs just before.
  QueryResult read_only(const std::string& statement, const Query& query, Stop stop,
                        std::string_view setup = {});

  // Takes in what has arrived, waiting for some until `deadline` at the latest.
  void receive(Clock::time_point deadline, Stop stop);
  // Throws if the time limit has passed since `heard`.
  void require_heard_since(Clock::time_point heard) const;

 protected:
  using Options = std::vector<std::pair<const char*, std::string>>;

  // Tries each of the endpoint's hosts in turn. `options` are libpq's, beside the endpoint's own.
  // Until mark_ready(), the time limit is `connect_timeout`.
  Session(const Endpoint& endpoint, const Flavour& flavour, const Options& options, Stop stop);
  // Asks the server to cancel a statement that is still running.
  ~Session();

  void mark_ready(const Endpoint& endpoint);
  // Has run() and run_patiently() begin each transaction with these statements.
  void add_to_preamble(std::string_view statements) { preamble_ += statements; }
  PGconn* handle() const { return handle_.get(); }
  const std::string& server() const { return server_; }

  void await(short events, Stop stop);
  void require(int libpq_outcome) const;
  void flush(Stop stop);
  Result next_result(Stop stop);
  Result last_result(Stop stop);
  // Visits the rows of the query that was just handed to libpq.
  void visit_results(const RowVisitor& visit, Stop stop);
  [[noreturn]] void throw_failure(const Result& result) const;

 private:
  void connect(const Options& options, bool guards_password, Stop stop);
  void send(const std::string& sql, Stop stop);
  void refuse_clear_password(Clock::time_point deadline, Stop stop) const;
  bool poll_socket(short events, Clock::time_point deadline, Stop stop) const;

  Flavour flavour_;
  Handle<PGconn, PQfinish> handle_;
  std::string server_;
  std::string preamble_;
  std::chrono::milliseconds time_limit_;
};

}  // namespace rowtide::pg
