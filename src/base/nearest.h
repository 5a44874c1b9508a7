#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rowtide {

// The candidate that `typed` is most likely a misspelling of, ignoring letter case. Empty if there
// are no candidates.
std::string nearest(std::string_view typed, std::span<const std::string> candidates);

}  // namespace rowtide
