#pragma once

#include "sdk/connector.h"

namespace rowtide::postgres {

Connector connector();

}  // namespace rowtide::postgres
