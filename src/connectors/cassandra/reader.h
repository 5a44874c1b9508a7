#pragma once

#include <memory>

#include "connectors/cassandra/database.h"
#include "connectors/cassandra/layout.h"
#include "sdk/target.h"

namespace rowtide::cassandra {

// A stored cell is the bytes that Cassandra has for the value.
std::unique_ptr<Reader> make_reader(Database& database, TableLayout layout);

}  // namespace rowtide::cassandra
