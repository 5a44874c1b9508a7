#pragma once

#include <chrono>
#include <cstdint>
#include <exception>
#include <functional>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "clients/mysql/cluster.h"
#include "clients/mysql/dialect.h"
#include "sdk/sql/staging.h"
#include "sdk/table_target.h"

namespace rowtide::mysql {

// A borrowed connection while it writes for one entity. Each statement begins with the entity's
// tag. Its errors repeat no value of a row, and a warning about a value is an error too.
class TaggedConnection {
 public:
  // Borrows `columns`, the names by which an error can blame a column.
  TaggedConnection(Connection& connection, const std::string& tag,
                   std::span<const std::string> columns, std::stop_token stop);

  Connection& connection() const { return connection_; }
  std::size_t largest_statement() const { return connection_.largest_statement() - label_.size(); }

  // For a statement that stores no value. Returns how many rows it changed.
  std::uint64_t run(std::string_view statement);
  // Likewise, for one that does.
  std::uint64_t put(std::string_view statement);
  void put_prepared(const std::string& statement, const Rows& parameters,
                    std::span<const Spelling> spellings);
  void load(std::string_view statement, std::string_view file, std::size_t rows);

 private:
  Connection::Outcome without_values(const std::function<Connection::Outcome()>& send) const;
  void require_no_warning(Connection::Outcome outcome) const;

  Connection& connection_;
  std::string label_;
  std::span<const std::string> columns_;
  std::stop_token stop_;
};

using EntityTurns = sql::Turns<std::string>;  // By TableMapping::owner.

// One transaction on one leased connection, which all of the session's writers share.
class WriteSession final : public TableSession {
 public:
  using Work = std::function<void(TaggedConnection&)>;

  WriteSession(Cluster& cluster, EntityTurns& turns, bool is_atomic = false)
      : cluster_(cluster), turns_(turns), is_atomic_(is_atomic) {}
  ~WriteSession() override { abandon(); }

  // Defined in writer.cpp.
  std::unique_ptr<TableWriter> open_writer(const TableMapping& mapping, Stop stop) override;
  std::vector<Problem> commit(Stop stop) override;
  void rollback(Stop stop) override;
  void limit_lock_waits(std::chrono::milliseconds limit) override { lock_wait_ = limit; }

  // Runs one call of a writer, which makes one or more attempts. If `call` throws, the session
  // drops its transaction, unless it is atomic and only a row was at fault.
  void write(const std::function<void()>& call);
  // Runs `work` where fencing can find it, and undoes it if it throws. If earlier writes were lost
  // by that, it throws no ServerError, and callers must not answer by retrying.
  void attempt(const std::string& owner, std::span<const std::string> columns, const Work& work,
               Stop stop);
  // Within an attempt: opens the transaction unless it is open.
  void begin(TaggedConnection& connection);
  // Whether the transaction is open. MySQL commits it before any DDL, so none may run then.
  bool holds_work() const { return holds_work_; }
  bool is_atomic() const { return is_atomic_; }
  // Only while it holds work.
  std::size_t largest_statement() const { return connection_->largest_statement(); }
  // Changes whenever the server may have released locks that the session's writes took.
  std::uint64_t lock_epoch() const { return lock_epoch_; }
  // Whether an attempt can fail without losing earlier writes.
  bool can_undo() const { return !holds_work_ || cluster_.dialect().traits().has_savepoints; }

  // Waits until no other session has the entity's turn, and keeps it until the transaction ends.
  EntityTurns::State& take_turn(const std::string& owner, Stop stop);
  void after_commit(Work work) { after_commit_ = std::move(work); }
  void warn(Problem warning);

 private:
  void drop_after(const std::exception& failure, Stop stop);
  void give_back(Stop stop);
  void abandon() noexcept;

  Cluster& cluster_;
  EntityTurns& turns_;
  const bool is_atomic_;
  std::chrono::milliseconds lock_wait_{};
  std::uint64_t lock_epoch_ = 1;
  std::map<std::string, EntityTurns::Turn> held_turns_;
  Cluster::Lease connection_;
  std::vector<std::string> tags_;  // Those that the connection carries.
  bool holds_work_ = false;
  Work after_commit_;
  std::vector<Problem> warnings_;
};

// Returns once no server session carries this entity's tag, from any process. It gives such
// sessions a moment to finish, and then ends them.
void fence_sessions(Cluster& cluster, const std::string& owner, Stop stop);

}  // namespace rowtide::mysql
