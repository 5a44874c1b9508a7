#pragma once

#include "api/server/route.h"
#include "cluster/membership/node.h"

namespace rowtide::cluster {

// The route that tells of the hubs and what each runs. `member` is null on a hub of its own.
hub::Route overview_route(Member* member);

}  // namespace rowtide::cluster
