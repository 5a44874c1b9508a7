#pragma once

#include <span>
#include <string>
#include <string_view>

namespace rowtide {

// The candidate that `typed` is most likely a misspelling of, ignoring letter case and the marks
// between words. Empty if none is near: a slip or two away, or the same word cut short.
std::string nearest(std::string_view typed, std::span<const std::string> candidates);

// "Did you mean `x`?", or `otherwise` if no candidate is near.
std::string did_you_mean(std::string_view typed, std::span<const std::string> candidates,
                         std::string otherwise);

}  // namespace rowtide
