#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace rowtide::cql {

// A place on the ring of Murmur3Partitioner.
using Token = std::int64_t;

// Appends the bytes that identify a partition, given its key columns' values.
void append_partition_key(std::string& out, std::span<const std::string_view> values);

Token token_of(std::string_view partition_key);

}  // namespace rowtide::cql
