#pragma once

#include <chrono>
#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clients/pg/connection.h"
#include "connectors/postgres/target/destination.h"
#include "sdk/table_target.h"

// A transaction holds an advisory lock for each entity that it writes, until it commits or its
// connection dies. Fencing waits for that lock.

namespace rowtide::postgres {

// What the writes to one table need of their transaction.
struct WriteSetup {
  std::string lock;  // The entity's lock_statement().
  bool acts_as_replica = false;
  bool calls_user_functions = false;
  bool defers_constraints = false;  // The table is in a cycle of foreign keys that are in force.
};

// One transaction on one leased connection, which all of the session's writers share.
class WriteSession final : public TableSession {
 public:
  struct Terms {
    bool is_atomic = false;   // See SessionOptions.
    bool shares_pool = true;  // With the target's readers and its catalog.
    // It shares its rows with an application. It rolls a write back and repeats it rather than wait
    // for a lock, so that a deadlock does not hit the application.
    bool gives_way = false;
    bool may_keep_foreign_keys = false;  // A row that breaks one is then a conflict.
  };
  // Safe to call from several threads.
  using Finder = std::function<Destination(const TableMapping&, Stop)>;

  // Borrows `pool`.
  WriteSession(Pool<Connection>& pool, Finder find, Terms terms)
      : pool_(pool), find_(std::move(find)), terms_(terms) {}

  // Defined in writer.cpp.
  std::unique_ptr<TableWriter> open_writer(const TableMapping& mapping, Stop stop) override;
  std::vector<Problem> commit(Stop stop) override;
  void rollback(Stop stop) override;
  void limit_lock_waits(std::chrono::milliseconds limit) override { lock_wait_ = limit; }

  // Runs one call of a writer, which makes one or more attempts. A ServerError becomes the problem
  // of a write. If `call` throws, the session drops its transaction, unless it is atomic and a row
  // is at fault.
  void write(const std::function<void()>& call, Stop stop);
  // Within write(): runs `work` in the transaction. After a ServerError that blames a value, `work`
  // has been undone and earlier writes have not, so the caller may make another attempt.
  void attempt(const WriteSetup& setup, const std::function<void(Connection&)>& work, Stop stop);
  // The same for work that is one Connection::copy_in(), in one round trip less.
  void attempt_copy(const WriteSetup& setup, const std::string& destination, const Rows& rows,
                    Stop stop);

 private:
  // `work` must first run the statements that it is given.
  void open_and_attempt(const WriteSetup& setup,
                        const std::function<void(const std::string&)>& work, Stop stop);
  [[noreturn]] void fail(const ServerError& error, Stop stop);
  void drop_transaction();
  Problem problem_of(const ServerError& error) const;
  std::string opening_statements(const WriteSetup& setup) const;

  Pool<Connection>& pool_;
  const Finder find_;
  const Terms terms_;
  std::chrono::milliseconds lock_wait_{};
  Pool<Connection>::Lease connection_;
  bool holds_work_ = false;       // An attempt has succeeded since the last commit.
  bool has_savepoint_ = false;    // The last attempt has left one, for the next to release.
  bool acts_as_replica_ = false;  // As the last attempt that succeeded left the transaction.
  // A deferred constraint has failed a commit. Until one succeeds, each write is checked by itself,
  // which shows the row at fault.
  bool checks_at_once_ = false;
};

// The statement that takes an entity's lock for the rest of a transaction.
std::string lock_statement(std::string_view owner, bool exclusive);

// Waits a little for the transactions that hold the entity's lock, then ends their sessions.
void fence_writers(Connection& connection, std::string_view owner, Stop stop);

}  // namespace rowtide::postgres
