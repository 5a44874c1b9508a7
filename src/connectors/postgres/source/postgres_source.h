#pragma once

#include <memory>

#include "sdk/source.h"

namespace rowtide::postgres {

std::unique_ptr<Source> make_source(const SourceOptions& options);

}  // namespace rowtide::postgres
