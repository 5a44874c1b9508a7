#pragma once

#include "sdk/connector.h"

namespace rowtide::redshift {

Connector connector();

}  // namespace rowtide::redshift
