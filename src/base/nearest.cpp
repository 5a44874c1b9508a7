#include "base/nearest.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace rowtide {
namespace {

// Levenshtein's distance. A replaced letter costs two, so that the letters in common count most.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = costs[0]++;
    for (std::size_t i = 1; i < costs.size(); ++i) {
      const bool same = absl::ascii_tolower(static_cast<unsigned char>(letter)) ==
                        absl::ascii_tolower(static_cast<unsigned char>(to[i - 1]));
      diagonal = std::exchange(costs[i], same ? diagonal : std::min(costs[i], costs[i - 1]) + 1);
    }
  }
  return costs.back();
}

}  // namespace

std::string nearest(std::string_view typed, std::span<const std::string> candidates) {
  constexpr std::size_t longest_name = 128;
  typed = typed.substr(0, longest_name);
  const auto best = std::ranges::min_element(candidates, {}, [&](const std::string& candidate) {
    return static_cast<double>(edit_distance(typed, candidate)) /
           static_cast<double>(typed.size() + candidate.size() + 1);
  });
  return best == candidates.end() ? "" : *best;
}

}  // namespace rowtide
