#include "connectors/postgres/database_identity.h"

#include <fmt/core.h>

namespace rowtide::postgres {

// A physical standby has its primary's system identifier, and a database keeps its OID when it is
// renamed.
DatabaseIdentity identify_database(Connection& connection, Stop stop) {
  const Result found =
      connection.run("SELECT oid FROM pg_database WHERE datname = current_database()", stop);
  return {.id = fmt::format("postgres:{}/{}", connection.system_id(stop), found.front().text(0))};
}

}  // namespace rowtide::postgres
