#pragma once

#include "sdk/connector.h"

namespace rowtide::singlestore {

Connector connector();

}  // namespace rowtide::singlestore
