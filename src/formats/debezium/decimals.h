#pragma once

#include <optional>

#include "formats/debezium/codec.h"

namespace rowtide::debezium {

// With no scale, each value has its own.
Codec decimal_codec(std::optional<int> precision, std::optional<int> scale, const Modes& modes);

}  // namespace rowtide::debezium
