#pragma once

#include <string>
#include <vector>

#include "connectors/postgres/connection.h"
#include "sdk/target.h"

// The statements by which a table takes an Alteration. They belong in one transaction.

namespace rowtide::postgres {

// What it usually takes, for people.
std::vector<std::string> usual_statements(const TableMapping& mapping,
                                          const Alteration& alteration);

// What the table still needs as it is now, but for the types that create() would make.
std::vector<std::string> needed_statements(Connection& connection, const TableMapping& mapping,
                                           const Alteration& alteration, Stop stop);

// Turns a composite type with the fields of `before` into one with those of `after`.
std::vector<std::string> alter_composite(const UserType& before, const UserType& after);

}  // namespace rowtide::postgres
