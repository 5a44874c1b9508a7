#pragma once

#include <cstdint>
#include <string>
#include <vector>

// Rows are read with SELECT, or replayed from OBSERVE where their internal ids are wanted.

namespace rowtide::singlestore {

// Up to `count` WHERE clauses, of which every integer in `column` passes exactly one.
std::vector<std::string> ranges_of(const std::string& column, std::int64_t least,
                                   std::int64_t greatest, std::int64_t count);

}  // namespace rowtide::singlestore
