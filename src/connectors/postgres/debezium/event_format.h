#pragma once

#include <map>
#include <string>

#include "sdk/connector.h"

namespace rowtide::postgres {

// Events as Debezium's PostgreSQL connector sends them.
const debezium::SourceFormat& event_format();

// See Connector::offset_at.
std::map<std::string, std::string> offset_at(const Endpoint& endpoint, const Position& position);

}  // namespace rowtide::postgres
