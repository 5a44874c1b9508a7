#pragma once

#include <memory>

#include "connectors/cassandra/database.h"
#include "connectors/cassandra/layout.h"
#include "sdk/target.h"

namespace rowtide::cassandra {

// Reads an entity's rows back. A cell in stored form is the value's bytes in Cassandra's encoding.
std::unique_ptr<Reader> make_reader(Database& database, TableLayout layout);

}  // namespace rowtide::cassandra
