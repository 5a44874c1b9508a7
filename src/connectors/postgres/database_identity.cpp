#include "connectors/postgres/database_identity.h"

#include <fmt/core.h>

namespace rowtide::postgres {
namespace {

std::string database_id(std::string_view system_id, std::string_view oid) {
  return fmt::format("postgres:{}/{}", system_id, oid);
}

}  // namespace

// A physical standby has its primary's system identifier, and a database keeps its OID when it is
// renamed.
DatabaseIdentity identify_database(Connection& connection, Stop stop) {
  return {.id = database_id(connection.system_id(stop), connection.database_oid(stop))};
}

void require_database(Connection& connection, const std::string& id, ConnectionPool& catalog,
                      Stop stop) {
  if (identify_database(connection, stop).continues(id)) return;
  // A replication connection is told the system identifier even where an ordinary one is not.
  if (id == database_id("", connection.database_oid(stop))) return;
  connection.retire();
  catalog.lease(stop)->retire();
  throw Error({.code = "postgres.address_moved",
               .summary = "The source's address has led a connection to another database.",
               .fix = "Rowtide asks again which database it leads to. If this goes on, see that "
                      "all hosts behind the address are the same server or its standbys.",
               .retry = Retry::with_backoff});
}

void require_catalogs_database(Connection& connection, ConnectionPool& catalog, Stop stop) {
  const DatabaseIdentity catalogs = identify_database(*catalog.lease(stop), stop);
  require_database(connection, catalogs.id, catalog, stop);
}

}  // namespace rowtide::postgres
