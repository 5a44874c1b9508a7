#pragma once

#include <optional>
#include <vector>

#include "connectors/postgres/connection.h"
#include "connectors/postgres/source/names.h"
#include "sdk/source.h"

namespace rowtide::postgres {

// For a release whose decoding can miss changes. `version` is as server_version_num gives it.
std::optional<Problem> release_warning(int version);

// See Source::check().
std::vector<Check> check_source(Connection& connection, const Endpoint& endpoint,
                                const SourceNames& names, const SourceNeeds& needs, Stop stop);

}  // namespace rowtide::postgres
