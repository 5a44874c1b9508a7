#pragma once

#include <memory>

#include "connectors/redshift/warehouse.h"
#include "sdk/target.h"

namespace rowtide::redshift {

std::unique_ptr<Reader> make_reader(Warehouse& warehouse, const TableMapping& mapping);

}  // namespace rowtide::redshift
