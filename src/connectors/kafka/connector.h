#pragma once

#include "sdk/connector.h"

namespace rowtide::kafka {

Connector connector();

}  // namespace rowtide::kafka
