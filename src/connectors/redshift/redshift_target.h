#pragma once

#include <memory>

#include "sdk/connector.h"

namespace rowtide::redshift {

std::unique_ptr<Target> make_target(const Endpoint& endpoint);

}  // namespace rowtide::redshift
