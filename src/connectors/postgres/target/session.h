#pragma once

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "clients/pg/connection.h"
#include "sdk/table_target.h"

// A transaction holds an advisory lock for each entity that it writes, until it commits or its
// connection dies. Fencing waits for that lock.

namespace rowtide::postgres {

// What the writes to one table need of their transaction.
struct WriteSetup {
  std::string lock;  // The entity's lock_statement().
  bool acts_as_replica = false;
  bool calls_user_functions = false;
};

// One transaction on one leased connection, which all of the session's writers share.
class WriteSession final : public TableSession {
 public:
  // Borrows `pool`. A session that `gives_way` shares its rows with an application. It rolls a
  // write back and repeats it rather than wait for a lock, so that a deadlock does not hit the
  // application.
  WriteSession(Pool<Connection>& pool, bool gives_way) : pool_(pool), gives_way_(gives_way) {}

  // Defined in writer.cpp.
  std::unique_ptr<TableWriter> open_writer(const TableMapping& mapping, Stop stop) override;
  std::vector<Problem> commit(Stop stop) override;

  // Runs one call of a writer, which makes one or more attempts. If `call` throws, the session
  // drops its transaction, and a ServerError becomes the problem of a write.
  void write(const std::function<void()>& call, Stop stop);
  // Within write(): runs `work` in the transaction. After a ServerError that blames a value, `work`
  // has been undone and earlier writes have not, so the caller may make another attempt.
  void attempt(const WriteSetup& setup, const std::function<void(Connection&)>& work, Stop stop);

 private:
  void with_connection(const std::function<void()>& call, Stop stop);
  std::string opening_statements(const WriteSetup& setup) const;

  Pool<Connection>& pool_;
  const bool gives_way_;
  Pool<Connection>::Lease connection_;
  bool holds_work_ = false;       // An attempt has succeeded since the last commit.
  bool acts_as_replica_ = false;  // As the last such attempt left the transaction.
};

// The statement that takes an entity's lock for the rest of a transaction.
std::string lock_statement(std::string_view owner, bool exclusive);

// Waits a little for the transactions that hold the entity's lock, then ends their sessions.
void fence_writers(Connection& connection, std::string_view owner, Stop stop);

}  // namespace rowtide::postgres
