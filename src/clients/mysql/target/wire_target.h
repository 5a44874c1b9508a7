#pragma once

#include <memory>

#include "clients/mysql/dialect.h"
#include "sdk/target.h"

namespace rowtide::mysql {

// `expected` must outlive the target.
std::unique_ptr<Target> make_target(const TargetOptions& options, const Dialect& expected);

}  // namespace rowtide::mysql
