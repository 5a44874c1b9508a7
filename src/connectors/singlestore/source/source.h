#pragma once

#include <memory>

#include "sdk/connector.h"
#include "sdk/source.h"

namespace rowtide::singlestore {

std::unique_ptr<Source> make_source(const Endpoint& endpoint);

}  // namespace rowtide::singlestore
