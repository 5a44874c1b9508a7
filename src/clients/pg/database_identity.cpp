#include "clients/pg/database_identity.h"

#include <fmt/core.h>

namespace rowtide::postgres {

// A physical standby has its primary's system identifier, and a database keeps its OID when it is
// renamed.
DatabaseIdentity identify_database(Connection& connection, Stop stop) {
  return {.id = fmt::format("postgres:{}/{}", connection.system_id(stop),
                            connection.database_oid(stop))};
}

void require_database(Connection& connection, const std::string& id, Stop stop) {
  if (!identify_database(connection, stop).continues(id)) throw_address_moved();
}

void admit_replication(Connection& replication, AddressWatch& address, ConnectionPool& pool,
                       Stop stop) {
  // A replication connection learns the system identifier even where the role's other connections
  // may not, and would then seem to have reached another database.
  if (pool.lease(stop)->system_id(stop).empty()) return;
  address.admit(identify_database(replication, stop));
}

}  // namespace rowtide::postgres
