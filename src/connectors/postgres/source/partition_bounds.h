#pragma once

#include <optional>
#include <string_view>

#include "model/part.h"
#include "model/schema.h"

namespace rowtide::postgres {

// What a partition's bound, as pg_get_expr() prints it, says of the first column of the partition
// key. Nothing if it says nothing that holds under every collation, as for a hash or a default
// partition, a range of text, or a list that has NULL.
std::optional<ColumnBounds> parse_partition_bound(std::string_view bound, const Column& column);

}  // namespace rowtide::postgres
