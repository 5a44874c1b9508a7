#include "connectors/postgres/target/deferred_key.h"

#include <fmt/core.h>

#include "connectors/postgres/dialect.h"
#include "connectors/postgres/target/session.h"
#include "sdk/sql/statements.h"

namespace rowtide::postgres {
namespace {

// A key of varying length is not deferred: one value may be too long for the index, which would
// fail the whole build and not just that row. Nor is a published table's key, because such a table
// takes no delete without one.
constexpr const char* deferrable_key_query = R"(
  SELECT k.conname FROM pg_constraint k
  WHERE k.conrelid = $1::text::regclass AND k.contype = 'p'
    AND NOT EXISTS (SELECT FROM pg_attribute a
                    WHERE a.attrelid = k.conrelid AND a.attnum = ANY(k.conkey) AND a.attlen < 0)
    AND NOT EXISTS (SELECT FROM pg_publication_tables p
                    WHERE p.schemaname = $2::text AND p.tablename = $3::text))";

// Takes the entity's lock too, so that fencing ends a build that a dead process has left running.
void begin_alone(Connection& connection, const TableMapping& mapping, Stop stop) {
  connection.run(
      fmt::format("BEGIN; {}; LOCK TABLE {}", lock_statement(mapping.owner, /*exclusive=*/true),
                  quote(mapping.table)),
      stop);
}

bool is_key_deferred(Connection& connection, const TableName& table, Stop stop) {
  constexpr const char* query = R"(
    SELECT FROM pg_constraint k JOIN pg_class c ON c.oid = k.conrelid
      JOIN pg_namespace n ON n.oid = c.relnamespace
    WHERE n.nspname = $1::text AND c.relname = $2::text AND k.conname = $3::text)";
  return !connection.query(query, {table.schema, table.name, deferral_mark}, stop).empty();
}

}  // namespace

void defer_primary_key(Connection& connection, const TableMapping& mapping, Stop stop) {
  const std::string table = quote(mapping.table);
  begin_alone(connection, mapping, stop);
  const Result key = connection.query(deferrable_key_query,
                                      {table, mapping.table.schema, mapping.table.name}, stop);
  if (!key.empty() && connection.run(fmt::format("SELECT FROM {} LIMIT 1", table), stop).empty()) {
    connection.run(fmt::format("ALTER TABLE {} DROP CONSTRAINT {}, ADD CONSTRAINT {} CHECK (true)",
                               table, quote(key.front().text(0)), deferral_mark),
                   stop);
  }
  connection.run("COMMIT", stop);
}

void build_deferred_key(Connection& connection, const TableMapping& mapping, Stop stop) {
  if (!is_key_deferred(connection, mapping.table, stop)) return;
  const std::string table = quote(mapping.table);
  const std::string key = sql::quoted_key(dialect(), mapping);
  const std::string add_key = fmt::format("ALTER TABLE {} DROP CONSTRAINT {}, ADD PRIMARY KEY ({})",
                                          table, deferral_mark, key);
  const auto run_for_long = [&](const std::string& statements) {
    connection.run_patiently(
        statements, /*waiting=*/[] {}, stop);
  };

  begin_alone(connection, mapping, stop);
  try {
    if (is_key_deferred(connection, mapping.table, stop)) run_for_long("SAVEPOINT s; " + add_key);
  } catch (const ServerError& error) {
    if (!error.is(sqlstate::unique_violation)) throw;
    // A row came twice because it changed during the copy, and that change follows.
    run_for_long(fmt::format(
        R"(ROLLBACK TO s; DELETE FROM {0} WHERE ctid IN (
             SELECT ctid FROM (SELECT ctid, row_number() OVER (PARTITION BY {1}) FROM {0}) AS r
             WHERE row_number > 1); {2})",
        table, key, add_key));
  }
  connection.run("COMMIT", stop);
}

}  // namespace rowtide::postgres
