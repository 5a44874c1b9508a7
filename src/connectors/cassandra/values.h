#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "connectors/cassandra/types.h"

namespace rowtide::cassandra {

// Why a type cannot hold a value, as a sentence that never shows the value. Nothing if it can.
using Refusal = std::optional<std::string_view>;

// Converts a value from its canonical encoding to Cassandra's, and appends it. After a refusal,
// `out` may end with a part of the value.
[[nodiscard]] Refusal append_value(std::string& out, CqlType type, std::string_view text);

// A stored key value, for people. Lists, and bytes that `type` cannot have, are shown in hex.
std::string value_text(CqlType type, std::string_view bytes);

// Numbers of any size, to and from their canonical text. The append functions return false for NaN
// and the infinities, and may then have appended a part of the value.
[[nodiscard]] bool append_varint(std::string& out, std::string_view text);
[[nodiscard]] bool append_decimal(std::string& out, std::string_view text);

std::string decimal_text(std::string_view bytes);

}  // namespace rowtide::cassandra
