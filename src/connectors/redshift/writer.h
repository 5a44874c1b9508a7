#pragma once

#include <memory>

#include "connectors/redshift/warehouse.h"
#include "sdk/target.h"

namespace rowtide::redshift {

std::unique_ptr<Writer> make_writer(Warehouse& warehouse, const TableMapping& mapping, Stop stop);

}  // namespace rowtide::redshift
