#pragma once

#include <memory>

#include "connectors/mongodb/database.h"
#include "connectors/mongodb/target/fence.h"
#include "sdk/target_catalog.h"

namespace rowtide::mongodb {

// A collection has no schema to alter, so this editor updates the entity's existing documents. It
// must not outlive `database` or `fence`.
std::unique_ptr<SchemaEditor> make_schema_editor(Database& database, Fence& fence,
                                                 bool marks_writes);

}  // namespace rowtide::mongodb
