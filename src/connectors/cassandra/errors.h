#pragma once

#include <string>
#include <string_view>

#include "base/problem.h"
#include "clients/cql/failure.h"
#include "model/table_name.h"
#include "sdk/connector.h"

namespace rowtide::cassandra {

// Explains a failure to the user. `table` is what was being worked on, with an empty name if that
// was the whole keyspace.
Problem problem_for(const cql::Failure& failure, const Endpoint& endpoint, const TableName& table);

std::string grant_statement(std::string_view permission, const TableName& table,
                            std::string_view role);

}  // namespace rowtide::cassandra
