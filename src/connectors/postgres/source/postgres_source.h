#pragma once

#include <memory>
#include <string>

#include "sdk/connector.h"
#include "sdk/source.h"

namespace rowtide::postgres {

std::unique_ptr<Source> make_source(const Endpoint& endpoint, const std::string& pipeline);

}  // namespace rowtide::postgres
