#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/stop.h"
#include "clients/mysql/errors.h"
#include "clients/mysql/quoting.h"
#include "model/rows.h"
#include "sdk/address_watch.h"
#include "sdk/connector.h"

struct st_mysql;
struct st_mysql_stmt;

namespace rowtide::mysql {

class Dialect;

// host:port
std::string address_of(const Host& host);

// A session with one server, in utf8mb4, UTC and a strict sql_mode. One thread at a time.
// Calls throw ServerError for what the server or the driver reports.
class Connection : public WatchedConnection {
 public:
  struct Outcome {
    std::uint64_t rows = 0;
    unsigned warnings = 0;
  };

  // One column of a result.
  struct Heading {
    std::string_view name;
    Spelling spelling = Spelling::text;
  };
  using HeadingsVisitor = std::function<void(std::span<const Heading>)>;

  // `expected` says which dialect the server really speaks.
  Connection(const Endpoint& endpoint, const Host& host, const Dialect& expected, Stop stop);
  ~Connection();
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;

  const Dialect& dialect() const { return *dialect_; }
  std::string_view server_version() const;
  // As GRANT names it: 'rowtide'@'%'
  const std::string& account() const { return account_; }
  // The size of the largest statement that the server takes.
  std::size_t largest_statement() const { return largest_statement_; }
  // Where add_table_clues() keeps the names that it found, for its next call.
  std::vector<std::string>& oldest_tables() { return oldest_tables_; }

  Outcome run(std::string_view statement, Stop stop);
  Rows query(std::string_view statement, Stop stop);
  // Reads row by row, so a slow visitor holds the server back. A row lasts for the call.
  void visit(std::string_view statement, const std::function<void(Row)>& visitor, Stop stop);
  // The same, but it first passes the result's columns to `headings_visitor`.
  void visit(std::string_view statement, const HeadingsVisitor& headings_visitor,
             const std::function<void(Row)>& visitor, Stop stop);
  // `spellings` has one for each column. The statement is kept prepared for the next call.
  Outcome run_prepared(const std::string& statement, const Rows& parameters,
                       std::span<const Spelling> spellings, Stop stop);
  // Runs LOAD DATA LOCAL. The server gets `file`, whatever name it asks for, and at any other time
  // it gets nothing.
  Outcome load(std::string_view statement, std::string_view file, Stop stop);
  // The warnings of the last statement. If there are very many, the server keeps only the first.
  std::vector<Diagnostic> warnings(Stop stop);

  // Shortens the waits for locks. Servers count whole seconds, so less than one is no wait at all
  // where they allow that. Zero restores `lock_timeout`. It asks the server nothing if that limit
  // is in force.
  void limit_lock_waits(std::chrono::milliseconds limit, Stop stop);

  bool reusable() const;

  // Whether Rowtide hung up on the server, which may still be running the last statement.
  bool is_abandoned() const { return abandoned_; }
  // Hangs up, and so makes the server roll back.
  void abandon() noexcept;

 private:
  struct Close {
    void operator()(st_mysql* handle) const noexcept;
    void operator()(st_mysql_stmt* statement) const noexcept;
  };

  void log_in(const Endpoint& endpoint, const Host& host, Stop stop);
  void set_up_session(const Settings& settings, Stop stop);
  // Runs a call of the driver that says whether it worked, and throws if it did not.
  void call(const std::function<bool()>& driver, Stop stop, st_mysql_stmt* statement = nullptr);
  st_mysql_stmt* prepare(const std::string& statement, Stop stop);

  std::unique_ptr<st_mysql, Close> handle_;
  std::map<std::string, std::unique_ptr<st_mysql_stmt, Close>> prepared_;
  std::optional<std::string_view> file_;  // What load() has yet to send.
  std::chrono::milliseconds time_limit_;
  std::chrono::seconds usual_lock_wait_{};
  std::chrono::seconds lock_wait_{};
  const Dialect* dialect_ = nullptr;
  std::string account_;
  std::size_t largest_statement_ = 0;
  std::vector<std::string> oldest_tables_;
  bool abandoned_ = false;
};

}  // namespace rowtide::mysql
