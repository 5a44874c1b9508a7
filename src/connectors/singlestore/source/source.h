#pragma once

#include <memory>

#include "sdk/source.h"

namespace rowtide::singlestore {

std::unique_ptr<Source> make_source(const SourceOptions& options);

}  // namespace rowtide::singlestore
