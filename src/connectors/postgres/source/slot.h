#pragma once

#include <functional>
#include <optional>
#include <string>

#include "clients/pg/connection.h"
#include "connectors/postgres/source/names.h"
#include "connectors/postgres/source/position.h"

// The replication slot, by which the server keeps its log for one pipeline.

namespace rowtide::postgres {

// A row of pg_replication_slots.
struct Slot {
  bool usable_here = false;  // A pgoutput slot of this database. Slot names are server-wide.
  bool active = false;
  bool lost = false;  // The server has removed log that it needs.
  Lsn confirmed = 0;
  bool fails_over = false;  // Standbys keep a copy of it.
  std::string database;
};

std::optional<Slot> read_slot(Connection& connection, const std::string& name, Stop stop);

// The problem to report when `names.slot` exists but is not this pipeline's.
Problem slot_taken(const SourceNames& names, const Slot& slot, bool has_run);

// Why a reader cannot take the slot over at `start` with no gap, if it cannot.
std::optional<Problem> takeover_problem(const std::string& name, const std::optional<Slot>& slot,
                                        const std::string& start);

// Runs `sql`, and retries for a few seconds while the slot is in use, because the session of a
// reader that was killed lingers.
void run_once_slot_is_free(Connection& connection, const std::string& name, const std::string& sql,
                           Stop stop);

std::string drop_slot_statement(const std::string& name);
// Returns whether it dropped a slot. Leaves alone one that is not `usable_here`.
bool drop_slot(Connection& connection, const std::string& name, Stop stop);

// Throws Gap if the slot has moved past `saved`, since the server would silently begin there. Call
// it while holding the slot, or another reader could move it afterwards.
void require_not_ahead(Connection& connection, const std::string& name, Lsn saved, Stop stop);

// The rest need a replication connection.

std::string create_slot_command(const std::string& name);
// Calls `waiting` every second while the server waits for open transactions to end.
LogPosition create_slot(Connection& replication, const std::string& name,
                        const std::function<void()>& waiting, Stop stop);

// Goes on from where another reader of the slot stopped. `start` is the setting `start_lsn`.
LogPosition take_over_slot(Connection& replication, const std::string& name,
                           const std::string& start, Stop stop);

// Needs version 17. Leaves a slot that is in use as it is.
void enable_failover(Connection& replication, const std::string& name, Stop stop);

// The saved position on the server's present timeline. Throws Gap unless the server has the log
// and the slot for it.
LogPosition resume_at(Connection& replication, const std::string& name, const LogPosition& saved,
                      Stop stop);

}  // namespace rowtide::postgres
