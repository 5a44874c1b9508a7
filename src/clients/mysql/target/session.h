#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "clients/mysql/cluster.h"

namespace rowtide::mysql {

// Sixteen hex digits for an entity. Later releases must keep them, to find the sessions and the
// staging tables of earlier ones.
std::string entity_digest(std::string_view owner);

// A connection while it writes for one entity. Its errors repeat no value of a row, and a warning
// about a value is an error too.
class WriteSession {
 public:
  // Runs `work` where fence() can find it. If `work` throws, its open transaction is rolled back.
  static void with(Cluster& cluster, const std::string& owner, std::span<const std::string> columns,
                   const std::function<void(WriteSession&)>& work, Stop stop);

  Connection& connection() const { return connection_; }
  std::size_t largest_statement() const { return connection_.largest_statement() - label_.size(); }

  // For what stores no value. Returns how many rows it changed.
  std::uint64_t run(std::string_view statement);
  void put(std::string_view statement);
  void put_prepared(const std::string& statement, const Rows& parameters,
                    std::span<const Spelling> spellings);
  void load(std::string_view statement, std::string_view file, std::size_t rows);

  // COMMIT leaves only once all else has been answered, so a write that we give up on cannot land.
  void transact(const std::function<void()>& work);

 private:
  WriteSession(Connection& connection, const std::string& badge,
               std::span<const std::string> columns, std::stop_token stop);

  Connection::Outcome discreetly(const std::function<Connection::Outcome()>& send) const;
  void require_no_warning(Connection::Outcome outcome) const;

  Connection& connection_;
  std::string label_;
  std::span<const std::string> columns_;
  std::stop_token stop_;
};

// Returns once no earlier WriteSession of this entity is left, in any process. It gives them a
// moment to finish, and then ends them.
void fence_sessions(Cluster& cluster, const std::string& owner, Stop stop);

}  // namespace rowtide::mysql
