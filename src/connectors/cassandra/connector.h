#pragma once

#include "sdk/connector.h"

namespace rowtide::cassandra {

Connector connector();

}  // namespace rowtide::cassandra
