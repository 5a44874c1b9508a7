#pragma once

#include <memory>

#include "sdk/connector.h"
#include "sdk/target.h"

namespace rowtide::mongodb {

// Stores each row as one document.
std::unique_ptr<Target> make_target(const Endpoint& endpoint);

}  // namespace rowtide::mongodb
