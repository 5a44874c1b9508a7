#pragma once

#include <span>

#include "sdk/connector.h"

namespace rowtide {

// Every connector in this build.
std::span<const Connector> all_connectors();

}  // namespace rowtide
