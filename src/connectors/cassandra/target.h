#pragma once

#include <memory>

#include "sdk/connector.h"
#include "sdk/target.h"

namespace rowtide::cassandra {

std::unique_ptr<Target> make_target(const Endpoint& endpoint);

}  // namespace rowtide::cassandra
