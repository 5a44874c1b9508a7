#pragma once

#include "cluster/membership/claims.h"
#include "cluster/rpc/rpc.h"

namespace rowtide::cluster {

// One stretch of a hub's membership, from taking a lease until the lease ends. All claims and calls
// belong to a session, and end with it.
struct ClusterSession {
  ClusterSession(Database& database, ClaimReleaser& hubs_releaser, Endpoint journal,
                 const Identity& identity, const hub::Vault& hubs_vault, Stop stop)
      : releaser(hubs_releaser),
        brokers(std::move(journal)),
        vault(hubs_vault),
        lease(database, identity, stop),
        rpc(lease, vault, stop) {}

  ClaimReleaser& releaser;
  const Endpoint brokers;
  const hub::Vault& vault;
  Lease lease;
  Rpc rpc;
};

}  // namespace rowtide::cluster
