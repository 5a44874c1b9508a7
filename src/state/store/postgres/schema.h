#pragma once

#include <string>

#include "state/store/postgres/database.h"

namespace rowtide::cluster {

// Makes the store's tables, or migrates them. Returns the cluster's id. Throws Error.
std::string set_up_schema(StoreSession& session, Stop stop);

}  // namespace rowtide::cluster
