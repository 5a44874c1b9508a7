#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "clients/pg/connection.h"
#include "connectors/postgres/catalog.h"
#include "sdk/target_catalog.h"

namespace rowtide::postgres {

// A target's foreign keys are switched off for Rowtide's writes if the role may do that. If it may
// not, and all tables change together, they stay in force and the writes are put in order.

// Switches off foreign keys, and ordinary triggers, until the transaction ends.
inline constexpr const char* act_as_replica = "SET LOCAL session_replication_role = replica";

// The foreign keys of one table.
struct ForeignKeys {
  bool any = false;  // From the table or to it.
  bool incoming = false;
  // The server's words, if there are any keys and the role may not switch them off.
  std::optional<std::string> refusal;
  bool are_kept = false;  // They stay in force. The rest is known only then.
  References references;
  bool is_in_cycle = false;       // With other tables.
  bool is_in_hard_cycle = false;  // In one that has no deferrable key.

  bool are_switched_off() const { return any && !are_kept; }
};

// Which of a database's tables refer to which. A partition counts as the root of its tree.
class ReferenceGraph {
 public:
  ReferenceGraph(Connection& connection, Stop stop);

  // Marks a table's keys as kept, and fills in its place among the others.
  void place(const Relation& relation, ForeignKeys& keys) const;

 private:
  struct Edge {
    Oid parent = 0;
    std::vector<TableName> names;  // Of the table that it refers to, and of that table's root.
    bool is_deferrable = false;
  };

  bool leads_to(Oid from, Oid to) const;
  void break_cycles();
  void assign_depths();

  std::multimap<Oid, Edge> edges_;  // By child. None goes from a table to itself.
  std::map<Oid, Oid> roots_;        // Of the partitions.
  std::set<Oid> in_cycle_;
  std::map<Oid, int> depths_;
};

// Watches the deletes from one table. Each call is within the transaction of those deletes.
class CascadeGuard {
 public:
  explicit CascadeGuard(const Relation& relation);

  // Whether any foreign key refers to the table now.
  bool is_referenced(Connection& connection, Stop stop) const;

  // Runs `remove`, which returns the number of rows that it deleted. If a foreign key went on to
  // delete or change others, this throws ServerError as if the key had refused the delete.
  void forbid_cascade(Connection& connection, const std::function<std::size_t()>& remove,
                      Stop stop) const;

 private:
  TableName name_;
  std::string leaves_;  // A TextArray of OIDs.
};

// Whether a foreign key refused the statement.
bool breaks_foreign_key(const ServerError& error);

}  // namespace rowtide::postgres
