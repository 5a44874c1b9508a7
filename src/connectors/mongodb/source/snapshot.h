#pragma once

#include <memory>

#include "connectors/mongodb/source/catalog.h"
#include "connectors/mongodb/source/deployment.h"
#include "sdk/table_reader.h"

namespace rowtide::mongodb {

// Reads collections for copies and look-ups. The result must not outlive its arguments.
std::unique_ptr<TableReader> make_table_reader(Deployment& deployment, Catalog& catalog);

}  // namespace rowtide::mongodb
