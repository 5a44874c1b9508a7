#include "connectors/postgres/database_identity.h"

namespace rowtide::postgres {

// A physical standby has its primary's system identifier, and a database keeps its OID when it is
// renamed.
DatabaseIdentity identify_database(Connection& connection, Stop stop) {
  const Result found = connection.run(
      R"(SELECT format('postgres:%s/%s', system_identifier, d.oid)
         FROM pg_control_system(), pg_database d WHERE d.datname = current_database())",
      stop);
  return {.id = found.front().text(0)};
}

}  // namespace rowtide::postgres
