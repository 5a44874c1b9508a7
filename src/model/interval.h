#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace rowtide::canonical {

// A length of time. Each part has its own sign. Months and days fit in 32 bits.
struct Interval {
  std::int64_t months = 0;
  std::int64_t days = 0;
  std::int64_t microseconds = 0;
};

// Reads text such as "1 year -2 mons +3 days -100:05:06.789", in which any part may be missing.
std::optional<Interval> read_interval(std::string_view text);

}  // namespace rowtide::canonical
