#pragma once

#include <string>
#include <vector>

#include "base/problem.h"
#include "base/stop.h"
#include "sdk/change_log.h"
#include "sdk/connector.h"
#include "sdk/database_identity.h"
#include "sdk/source_catalog.h"
#include "sdk/table_reader.h"

namespace rowtide {

// Everything that a source is configured with. It stays the same for the source's life.
struct SourceOptions {
  Endpoint endpoint;
  std::string pipeline;       // Names what the source creates on its server.
  bool feeds_events = false;  // Some target takes each change, and not just each row's last state.
  bool flags_marked_writes = false;  // See Transaction::is_marked.
};

// What a source is like, given its options. Known without asking its server.
struct SourceTraits {
  std::string default_schema;  // For a table that is named without a schema.
  // ChangeLog::attach() goes on from where another reader stopped, and not from now. Entities with
  // `start: now` then get all that the log has from there.
  bool takes_over = false;
  // An update's new row lacks only values that the update did not change.
  bool logs_all_changed_values = false;
  // One log has the transactions of all tables, whole and in the order of their commits. A
  // watermark for any table then covers them all.
  bool has_one_log = false;
  // SourceCatalog::describe() takes little longer for hundreds of tables than for one.
  bool describes_in_bulk = false;
  // What it makes on its server for this pipeline alone, as "the replication slot rowtide_shop".
  std::vector<std::string> own_objects;
};

// Runs statements that a user has written, such as a heartbeat's.
class StatementRunner {
 public:
  virtual ~StatementRunner() = default;

  // Runs the statement and commits it.
  virtual void execute(const std::string& statement, Stop stop) = 0;
};

// A system that tables are copied from. Each of its roles has an interface, which lives as long as
// the source. All are safe to call from several threads. Failures are thrown as Error, and the next
// call connects again.
class Source {
 public:
  virtual ~Source() = default;

  virtual SourceTraits traits() const = 0;

  // Whether the server can be reached and used at all. Reports failures; does not throw them.
  virtual std::vector<Check> check_connection(Stop stop) = 0;
  // Identifies the database that the endpoint reaches now. Changes nothing, and needs no further
  // grant.
  virtual DatabaseIdentity identify(Stop stop) = 0;
  // Checks everything else that the roles need. Changes nothing.
  virtual std::vector<Check> check(const SourceNeeds& needs, Stop stop) = 0;

  virtual SourceCatalog& catalog() = 0;
  virtual ChangeLog& log() = 0;
  virtual TableReader& reader() = 0;
  // Null unless its tables hold documents.
  virtual DocumentSource* documents() { return nullptr; }
  // Null if the system takes no statements.
  virtual StatementRunner* statements() { return nullptr; }
};

}  // namespace rowtide
