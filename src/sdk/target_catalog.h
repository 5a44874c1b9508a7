#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/problem.h"
#include "base/stop.h"
#include "sdk/table_mapping.h"

namespace rowtide {

// A table that exists on a target.
struct TargetTable {
  struct Column {
    std::string name;
    TargetType type;
    bool nullable = true;
    bool has_default = false;  // A row can be written without it.
    bool computed = false;     // It cannot be written.
    bool renamable = true;     // If not, a new column replaces it and a resync fills that.
  };

  // Differs once the table has been dropped and made again, and on another server.
  std::string identity;
  // Absent where the table takes any column.
  std::optional<std::vector<Column>> columns;
  // The TableMapping::signature that create() made it with. Empty if someone else made it.
  std::string signature;
  // A copy of a server has tables with the same identities. This tells the two apart while both
  // run, and is empty where nothing does.
  std::string server;
  std::vector<TableName> children;  // Tables that inherit from it, whose rows it shows as its own.
  // While this lasts, the target may answer for the table from what describe() read.
  std::shared_ptr<const void> reading;
};

// The foreign keys of a table, where they stay in force for Rowtide's writes. A row that breaks one
// is refused as a conflict, and so is a delete that would cascade.
struct References {
  std::vector<TableName> parents;  // The other tables that it refers to.
  int depth = 0;                   // More than that of each of its parents.
  bool is_referenced = false;      // By any table, even itself.

  bool any() const { return !parents.empty() || is_referenced; }
};

// What a target has to say about a mapping before anything is written.
struct TargetPlan {
  struct Note {
    std::string name;  // "document_key"
    std::string text;
  };

  std::vector<Check> checks;
  std::vector<std::string> ddl;     // What create() would run.
  std::vector<std::string> grants;  // Statements that give all the rights that the entity needs.
  std::vector<Note> notes;
  References references;
  // Differs when the same source row would be stored under another key or in another form.
  std::string fingerprint;
  // Why no Alteration can make the table fit, where the target could drop it instead. `ddl`
  // then drops it and makes it again. The engine reports this as a failure unless it allows that.
  std::optional<Problem> needs_recreate;
};

// One step by which a target table follows its source.
struct Alteration {
  enum class Action : std::uint8_t {
    add,
    rename,
    retype,
    allow_null,
    drop,
    // Moves the primary key to the mapping's key, if it is on `old_key`. It fails with
    // Retry::without_row if it would work once the table is empty.
    rekey,
  };

  Action action = Action::add;
  std::string column;
  std::string new_name;  // For rename.
  // For add and retype. For allow_null, the present type of a column that is no longer mapped.
  TargetType type;
  std::string old_type;  // For retype, where the table lists its columns.
  // For add, where SchemaEditor::can_fill(): the mapped value of old rows, in place of NULL.
  std::optional<std::string> fill;
  // For a retype that keeps the type's name: what its composite types were made of until now.
  std::vector<UserType> old_composites;
  std::vector<std::string> old_key;
};

// Tells which tables a target has and how it would store a source's, and makes those that it lacks.
class TargetCatalog {
 public:
  virtual ~TargetCatalog() = default;

  // Where `source` goes, given the entity's `to`, whose parts are empty where the user gave none.
  virtual TableName place(const TableName& source, const TableName& to) const = 0;
  // The name that a new column gets when it is asked for as `name`.
  virtual std::string place_column(const std::string& name) const { return name; }

  // The tables that an entity could go to, in any order.
  virtual std::vector<ListedTable> browse(Stop /*stop*/) { return {}; }
  // By the names as they were given. Leaves out the tables that do not exist.
  virtual std::map<TableName, TargetTable> describe(std::span<const TableName> tables,
                                                    Stop stop) = 0;

  // A valid type for any source type, as exact as the target allows.
  virtual TargetType propose_type(const Type& source, Stop stop) = 0;
  // The type that a user named for values of `source`. Throws Error if it is not one.
  virtual TargetType resolve_type(const std::string& name, const Type& source, Stop stop) = 0;
  // Checks names, keys and grants. Changes nothing.
  virtual TargetPlan plan(const TableMapping& mapping, Stop stop) = 0;

  // Makes whatever the table needs and lacks: schema, types, itself. Safe to repeat, and to run
  // for several tables at once. Never changes the columns of a table that exists.
  virtual void create(const TableMapping& mapping, Stop stop) = 0;
};

// Nothing if the table does not exist.
inline std::optional<TargetTable> describe_one(TargetCatalog& catalog, const TableName& table,
                                               Stop stop) {
  auto found = catalog.describe({&table, 1}, stop);
  if (found.empty()) return std::nullopt;
  return std::move(found.begin()->second);
}

// Changes tables that exist.
class SchemaEditor {
 public:
  virtual ~SchemaEditor() = default;

  // The statement that alter() would run, for the user to read or run. Empty if it needs none.
  virtual std::string render(const TableMapping& mapping, const Alteration& alteration) const = 0;
  // Does nothing if the step has been taken, and needs no grant then.
  virtual void alter(const TableMapping& mapping, const Alteration& alteration, Stop stop) = 0;
  // Whether it can take this mapped value as the Alteration::fill of that column.
  virtual bool can_fill(const MappedColumn& /*column*/, std::string_view /*value*/) const {
    return false;
  }
  // A hint that the table has just been made, and that a long first copy follows. The target may do
  // without the key's index until the next TargetCatalog::create(), which then keeps one row of
  // each key.
  virtual void defer_key(const TableMapping& /*mapping*/, Stop /*stop*/) {}
  // Drops a table whose plan says `needs_recreate`, so that it can be made again. Safe to repeat.
  virtual void drop(const TableMapping& /*mapping*/, Stop /*stop*/) {}
};

}  // namespace rowtide
