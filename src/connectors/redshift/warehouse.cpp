#include "connectors/redshift/warehouse.h"

#include <algorithm>
#include <utility>

namespace rowtide::redshift {
namespace {

constexpr std::size_t scans_at_once = 4;
// One for an atomic session, and one for all that it may wait for.
constexpr std::size_t fewest_connections = 2;

Pool<Connection>::Opener opener_of(const Endpoint& endpoint, AddressWatch& address) {
  return [&endpoint, &address](Stop stop) {
    auto connection = std::make_unique<Connection>(endpoint, stop);
    connection->set_tenure(address.admit(identify_database(*connection, stop)));
    return connection;
  };
}

}  // namespace

// A cluster or workgroup that is restored from a snapshot has a namespace of its own.
DatabaseIdentity identify_database(Connection& connection, Stop stop) {
  return DatabaseIdentity::named("redshift:" + connection.select("current_namespace", stop),
                                 connection.database());
}

Warehouse::Warehouse(Endpoint endpoint)
    : endpoint_(std::move(endpoint)),
      work_(std::max(fewest_connections,
                     static_cast<std::size_t>(settings().integer("max_connections"))),
            opener_of(endpoint_, address_)),
      scans_(scans_at_once, opener_of(endpoint_, address_)) {
  if (!settings().text("s3_bucket").empty()) bucket_.emplace(settings());
}

}  // namespace rowtide::redshift
