#pragma once

#include <vector>

#include "connectors/mongodb/source/catalog.h"
#include "connectors/mongodb/source/deployment.h"
#include "sdk/source.h"

namespace rowtide::mongodb {

// See Source::check_connection() and Source::check().
std::vector<Check> check_source_connection(Deployment& deployment, Stop stop);
std::vector<Check> check_source(Deployment& deployment, Catalog& catalog, const SourceNeeds& needs,
                                Stop stop);

}  // namespace rowtide::mongodb
