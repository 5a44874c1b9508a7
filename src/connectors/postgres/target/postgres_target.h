#pragma once

#include <memory>

#include "sdk/target.h"

namespace rowtide::postgres {

std::unique_ptr<Target> make_target(const TargetOptions& options);

}  // namespace rowtide::postgres
