#pragma once

#include <span>
#include <vector>

#include "connectors/singlestore/source/place.h"
#include "connectors/singlestore/source/server.h"
#include "sdk/change_log.h"

namespace rowtide::singlestore {

// Implements Source::check().
std::vector<Check> check_source(Server& server, const SourceNeeds& needs, Stop stop);

// The place that the setting `offsets` stands for. Throws Error unless it fits `tables`.
Place imported_place(Server& server, Connection& connection, std::span<const TableName> tables,
                     Stop stop);

}  // namespace rowtide::singlestore
