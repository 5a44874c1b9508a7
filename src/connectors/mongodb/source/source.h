#pragma once

#include <memory>

#include "sdk/source.h"

namespace rowtide::mongodb {

// Reads collections, and follows them by a change stream. It writes nothing to the server.
std::unique_ptr<Source> make_source(const SourceOptions& options);

}  // namespace rowtide::mongodb
