#pragma once

#include <memory>

#include "sdk/target.h"

namespace rowtide::mongodb {

// Stores each row as one document.
std::unique_ptr<Target> make_target(const TargetOptions& options);

}  // namespace rowtide::mongodb
