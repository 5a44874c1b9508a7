#pragma once

#include "sdk/connector.h"

namespace rowtide::mongodb {

Connector connector();

}  // namespace rowtide::mongodb
