#pragma once

#include "sdk/connector.h"

namespace rowtide::mysql {

Connector connector();

}  // namespace rowtide::mysql
