#pragma once

#include "sdk/connector.h"

namespace rowtide::mongodb {

// Events as Debezium's MongoDB connector sends them.
const debezium::SourceFormat& event_format();

}  // namespace rowtide::mongodb
