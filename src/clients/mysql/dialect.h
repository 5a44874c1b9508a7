#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "base/stop.h"
#include "sdk/database_identity.h"
#include "sdk/sql/statements.h"
#include "sdk/table_mapping.h"

namespace rowtide::mysql {

class Connection;

// Facts that differ between the servers that speak MySQL's protocol.
struct Traits {
  std::string_view title;
  // Assignments for SET SESSION, beyond those that every server gets.
  std::vector<std::string_view> session;
  // The session variables that limit a wait for a lock, in seconds.
  std::vector<std::string_view> lock_timeouts{"lock_wait_timeout"};
  bool has_zero_lock_wait = false;  // Those take 0, which means not to wait at all.

  // A utf8mb4 collation that heeds case and trailing spaces. With none, text keys are VARBINARY.
  std::string_view exact_collation;
  std::string_view earliest_year;  // In four digits.
  std::size_t longest_name = 64;   // In characters.
  bool keeps_json_text = false;
  bool rounds_json_twice = false;  // See sql::JsonLimits.
  bool keeps_counter_zero = true;  // An AUTO_INCREMENT column stores 0, and not its next number.

  std::string_view storage_column;  // Of information_schema.TABLES.
  bool quotes_defaults = false;     // information_schema gives a default as SQL, not as a value.

  std::string_view rename_clause;  // A format, of the old name and the new.
  bool retypes_in_place = true;
  bool gains_unique_keys = true;  // ALTER TABLE can add one.
  bool has_savepoints = true;
  bool spans_databases = true;  // One transaction can write to several.
  bool truncates = true;        // TRUNCATE is the better way to empty a table.
};

// One kind of server.
class Dialect {
 public:
  virtual ~Dialect() = default;

  virtual const Traits& traits() const = 0;

  // Given a new connection, the dialect that it speaks: this one or a close relative.
  // Throws Error if Rowtide cannot write to that server.
  virtual const Dialect& recognise(Connection& connection, Stop stop) const = 0;

  // Adds what tells this server from others that have a `database` of that name.
  virtual void add_clues(Connection& connection, const std::string& database,
                         DatabaseIdentity& identity, Stop stop) const = 0;

  // For a table that Rowtide makes. The mapping of a staging table has no key and no settings.
  virtual sql::TableOptions table_options(const TableMapping& mapping) const = 0;
  // What stands in the way of making such a table.
  virtual std::vector<Check> check_new_table(const TableMapping& /*mapping*/) const { return {}; }
  // Warns of the mapping's settings that a table which exists does not have. `storage` is as in
  // CatalogTable.
  virtual std::vector<Check> check_layout(Connection& /*connection*/,
                                          const TableMapping& /*mapping*/,
                                          const std::string& /*storage*/, Stop /*stop*/) const {
    return {};
  }

  // While a server session writes for an entity it carries the entity's tag, by which fencing finds
  // it. Each of its statements also begins with the tag, in a comment. Untagging removes all tags.
  virtual void tag_session(Connection& /*connection*/, const std::string& /*tag*/,
                           Stop /*stop*/) const {}
  virtual void untag_session(Connection& /*connection*/, Stop /*stop*/) const {}
  // A query whose cells are NULL or the ids of the sessions that carry the tag.
  virtual std::string tagged_sessions_query(const std::string& tag) const = 0;
};

}  // namespace rowtide::mysql
