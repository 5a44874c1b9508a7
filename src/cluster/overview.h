#pragma once

#include "api/server/route.h"
#include "cluster/membership/node.h"

namespace rowtide::cluster {

// The route that lists the hubs and what each runs. `node` is null on a hub with no cluster.
api::Route overview_route(Node* node);

}  // namespace rowtide::cluster
