#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "base/problem.h"
#include "base/stop.h"
#include "sdk/connector.h"
#include "sdk/database_identity.h"
#include "sdk/event_target.h"
#include "sdk/table_target.h"
#include "sdk/target_catalog.h"

namespace rowtide {

// Orders a pipeline's writes on a target where the highest timestamp wins. Safe to call from
// several threads.
class WriteClock {
 public:
  virtual ~WriteClock() = default;

  // Microseconds since 1970, and more than it has ever given, in this process or an earlier one.
  // It is ahead of the system's clock only after that has been set back.
  virtual std::int64_t next(Stop stop) = 0;
};

// All that a target is told. It stays the same for the target's life.
struct TargetOptions {
  Endpoint endpoint;
  std::string pipeline;
  // Null for a target that is only looked at. It outlives the target.
  WriteClock* clock = nullptr;
  // Some of its sessions will be marked (see SessionOptions), so its checks cover that too.
  bool marks_writes = false;
  // All of its tables change together, so their foreign keys may stay in force.
  bool may_keep_foreign_keys = false;
  // The system and the database that the rows come from. Null and empty while there is no source,
  // as when a user tests a target's connection alone.
  const Connector* source = nullptr;
  std::string source_database;
};

// What a target is like, given its options. Known without asking its server.
struct TargetTraits {
  // It takes the source's documents whole. If not, it gets a column for each field.
  bool takes_whole_documents = false;
  // How long live changes gather after a commit, where commits are costly. A backlog never waits.
  std::chrono::milliseconds least_interval{};
  // WriteMethod::bulk differs from standard.
  bool has_bulk_writes = false;
  // See SessionOptions::is_atomic.
  bool has_transactions = false;
  // It takes a mapping with no key, and can replace all of a table's rows in one step.
  bool reloads_tables = false;
  // TargetCatalog::describe() takes little longer for hundreds of tables than for one.
  bool describes_in_bulk = false;
};

// A system that tables are copied to. Each of its roles has an interface, which lives as long as
// the target. All are safe to call from several threads. Failures are thrown as Error, and the next
// call connects again. Sessions and readers must not outlive it.
class Target {
 public:
  virtual ~Target() = default;

  virtual TargetTraits traits() const = 0;

  // Whether the server can be reached and used at all. Reports failures; does not throw them.
  virtual std::vector<Check> check_connection(Stop stop) = 0;
  // Of the database that the endpoint reaches now. Changes nothing, and needs no further grant.
  virtual DatabaseIdentity identify(Stop /*stop*/) { return {}; }

  virtual TargetCatalog& catalog() = 0;
  // Exactly one of these two is not null.
  virtual TableTarget* tables() { return nullptr; }
  virtual EventTarget* events() { return nullptr; }
};

}  // namespace rowtide
