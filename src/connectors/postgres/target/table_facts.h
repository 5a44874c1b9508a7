#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/target/foreign_keys.h"

namespace rowtide::postgres {

// All that the catalog says about a target table that exists, as planning and writing need it.
struct TableFacts {
  struct Trigger {
    std::string name;
    char enabled = 'O';  // 'A'lways, for a 'R'eplica, 'O'therwise, or 'D'isabled.
  };

  Relation relation;
  std::shared_ptr<const TypeCatalog> types;  // Has those of its columns.
  std::string comment;
  std::string server;  // See TargetTable::server.
  bool is_key_deferred = false;
  bool calls_user_functions = false;  // When it is written to, as in a trigger or a constraint.
  std::vector<Trigger> rewriting_triggers;  // Those that can change a row on its way in.
  ForeignKeys foreign_keys;
};

// Reads the facts of any number of tables in a fixed few queries. It remembers those of a table for
// as long as someone holds them, so that a lane's plan and writer ask the server nothing more. Safe
// to call from several threads.
class FactReader {
 public:
  using Facts = std::shared_ptr<const TableFacts>;

  // See TargetOptions::may_keep_foreign_keys.
  explicit FactReader(bool may_keep_foreign_keys) : may_keep_foreign_keys_(may_keep_foreign_keys) {}

  // Asks the server, and remembers. Leaves out the tables that do not exist.
  std::vector<Facts> read(Connection& connection, std::span<const TableName> tables, Stop stop);

  // What is remembered, or else what the server says. Null if the table does not exist.
  Facts find(Connection& connection, const TableName& table, Stop stop);

  // To call once a table may have been altered.
  void forget(const TableName& table);

 private:
  const bool may_keep_foreign_keys_;
  Mutex mutex_;
  std::map<TableName, std::weak_ptr<const TableFacts>> remembered_ GUARDED_BY(mutex_);
  std::uint64_t alterations_ GUARDED_BY(mutex_) = 0;
};

// Runs statements that change nothing, and returns the server's words if it refuses them.
std::optional<std::string> refusal_of(Connection& connection, const std::string& statements,
                                      Stop stop);

}  // namespace rowtide::postgres
