#include "connectors/postgres/source/extensions.h"

#include <fmt/core.h>

#include <array>
#include <string_view>

namespace rowtide::postgres {
namespace {

struct Extension {
  const char* catalog;  // A relation that it installs, which every role may read.
  const char* tables;   // Selects a regclass from that.
  const char* cause;
  const char* fix;
};

constexpr auto extensions = std::to_array<Extension>({
    {.catalog = "pg_catalog.pg_dist_partition",
     .tables = "SELECT logicalrelid FROM pg_catalog.pg_dist_partition",
     .cause = "Citus has distributed it, so its rows and their changes are in shards.",
     .fix = "Leave it out of the pipeline, or undo that with undistribute_table()."},
    {.catalog = "timescaledb_information.hypertables",
     .tables = "SELECT format('%I.%I', hypertable_schema, hypertable_name)::regclass "
               "FROM timescaledb_information.hypertables WHERE compression_enabled "
               "AND has_schema_privilege(hypertable_schema, 'USAGE')",
     .cause = "TimescaleDB compresses it, which moves rows out of its chunks.",
     .fix = "Leave it out of the pipeline, or decompress its chunks and turn compression off."},
});

}  // namespace

std::map<Oid, Problem> tables_stored_elsewhere(Connection& connection, Stop stop) {
  std::map<Oid, Problem> tables;
  for (const Extension& extension : extensions) {
    const Result installed = connection.query(
        R"(SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
           WHERE n.nspname = split_part($1::text, '.', 1) AND c.relname = split_part($1::text, '.', 2))",
        {extension.catalog}, stop);
    if (installed.empty()) continue;
    for (const Record row : connection.run(
             fmt::format("SELECT t::oid, t FROM ({}) found(t)", extension.tables), stop)) {
      tables[row.oid(0)] = {.code = "postgres.stored_elsewhere",
                            .summary = fmt::format("Rowtide cannot read {}.", row.text(1)),
                            .cause = extension.cause,
                            .fix = extension.fix};
    }
  }
  return tables;
}

}  // namespace rowtide::postgres
