#pragma once

#include <memory>
#include <string>

#include "sdk/connector.h"
#include "sdk/source.h"

namespace rowtide::mongodb {

// Reads collections, and follows them by a change stream. It writes nothing to the server.
std::unique_ptr<Source> make_source(const Endpoint& endpoint, const std::string& pipeline);

}  // namespace rowtide::mongodb
