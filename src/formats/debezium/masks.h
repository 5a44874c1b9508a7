#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "formats/debezium/row_format.h"

namespace rowtide::debezium {

// Each changes what a field of text writes.

void mask_with_asterisks(Field& field, std::size_t count);
// `rule` is "v2 SHA-256 salt". Throws Error "config.bad_value" for an unknown algorithm.
void mask_with_hash(Field& field, const std::string& rule, std::size_t longest);
// Also for a field of bytes.
void truncate_to(Field& field, std::size_t length, bool is_bytes);

}  // namespace rowtide::debezium
