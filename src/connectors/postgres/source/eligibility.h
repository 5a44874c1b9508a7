#pragma once

#include <map>
#include <optional>
#include <span>
#include <string>

#include "connectors/postgres/catalog.h"

// Which tables can be copied and followed. Above all, the log must be able to tell a table's rows
// apart: publishing a table with no usable replica identity makes the application's own UPDATE and
// DELETE fail.

namespace rowtide::postgres {

// Whether the log can carry the leaf's changes with no harm to the application.
bool is_safe_to_publish(const Relation& relation, const Leaf& leaf, int server_version);
// Whether that is true of a partitioned table, and of each partition that it may get later. A new
// partition inherits the primary key, but no other replica identity.
bool is_safe_to_publish_whole(const Relation& relation, int server_version);

// Whether the log can carry only the leaf's inserts and truncations, as it has no replica identity.
bool hides_edits(const Relation& relation, const Leaf& leaf);
bool hides_edits(const Relation& relation);
// Whether the server counts those hidden updates and deletes, for every role in this database.
bool counts_edits(Connection& connection, Stop stop);

// For a table that is reloaded: why the log cannot carry even its inserts, if it cannot.
std::optional<Problem> reloading_problem(const Relation& relation, int server_version);
// A warning if an update or a delete would have it copied again. `key` may be empty.
std::optional<Problem> reloading_warning(const Relation& relation,
                                         std::span<const std::string> key);
// A warning if every change would, because the log leaves out one of `columns`.
std::optional<Problem> unlogged_column_warning(const Relation& relation,
                                               std::span<const Column> columns, int server_version);

// Why the log cannot carry this table's changes with the old values of `key`, if it cannot. With an
// empty key, it checks only that the table is safe to publish.
std::optional<Problem> logging_problem(const Relation& relation, std::span<const std::string> key,
                                       int server_version);

// The tables whose rows an extension (Citus, TimescaleDB) stores outside their own pages, each with
// the problem to report. Reading one would miss rows or changes.
std::map<Oid, Problem> tables_stored_elsewhere(Connection& connection, Stop stop);

}  // namespace rowtide::postgres
