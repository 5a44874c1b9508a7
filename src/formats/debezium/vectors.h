#pragma once

#include <string>

#include "formats/debezium/codec.h"

namespace rowtide::debezium {

// [1,2.5] as an array. `name` is that of a logical type, if it is one.
Codec vector_codec(Codec element, std::string name = {});
// The same as little-endian bytes. `element` is i8, i16, i32, i64, f32 or f64.
Codec packed_vector_codec(const std::string& element, const Modes& modes);
// {1:2.5,7:1}/10
Codec sparse_vector_codec();

}  // namespace rowtide::debezium
