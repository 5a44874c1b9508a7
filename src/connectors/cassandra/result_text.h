#pragma once

#include <string>
#include <string_view>

#include "clients/cql/data_type.h"

namespace rowtide::cassandra {

bool is_number(const cql::DataType& type);

// A value of any type, for people. One that has parts is written as in CQL, and one of an unknown
// type in hex. Throws the client's Failure if it is malformed.
std::string result_text(const cql::DataType& type, std::string_view bytes);

}  // namespace rowtide::cassandra
