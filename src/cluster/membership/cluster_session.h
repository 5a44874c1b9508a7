#pragma once

#include "cluster/membership/claims.h"
#include "cluster/rpc/rpc.h"

namespace rowtide::cluster {

// One stretch of a hub's membership, from taking a lease until that ends. Work belongs to a term,
// and ends with it.
struct ClusterSession {
  ClusterSession(Database& database, Returns& all_returns, Endpoint journal,
                 const Identity& identity, const hub::Vault& hubs_vault, Stop stop)
      : returns(all_returns),
        brokers(std::move(journal)),
        vault(hubs_vault),
        lease(database, identity, stop),
        rpc(lease, vault, stop) {}

  Returns& returns;
  const Endpoint brokers;
  const hub::Vault& vault;
  Lease lease;
  Rpc rpc;
};

}  // namespace rowtide::cluster
