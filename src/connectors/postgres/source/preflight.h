#pragma once

#include <optional>
#include <vector>

#include "clients/pg/connection.h"
#include "connectors/postgres/source/names.h"
#include "sdk/change_log.h"

namespace rowtide::postgres {

// A warning if this release's decoding can miss changes. `version` is as in server_version_num.
std::optional<Problem> release_warning(int version);

// Implements Source::check().
std::vector<Check> check_source(Connection& connection, const Endpoint& endpoint,
                                const SourceNames& names, const SourceNeeds& needs, Stop stop);

}  // namespace rowtide::postgres
