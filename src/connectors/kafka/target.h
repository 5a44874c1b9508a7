#pragma once

#include <memory>

#include "sdk/connector.h"

namespace rowtide::kafka {

std::unique_ptr<Target> make_target(const Endpoint& endpoint);

}  // namespace rowtide::kafka
