#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rowtide {

// The candidate that `typed` is most likely a slip for, in any letter case. Empty if there are
// none.
std::string nearest(std::string_view typed, std::span<const std::string> candidates);

}  // namespace rowtide
