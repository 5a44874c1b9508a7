#pragma once

#include <memory>

#include "sdk/target.h"

namespace rowtide::cassandra {

// Stores each entity in a table, and orders its writes by timestamps from TargetOptions::clock.
std::unique_ptr<Target> make_target(const TargetOptions& options);

}  // namespace rowtide::cassandra
