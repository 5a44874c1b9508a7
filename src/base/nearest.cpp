#include "base/nearest.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <cstdint>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

namespace rowtide {
namespace {

// The letters to add, drop, replace or swap with a neighbour, to make one word of the other.
std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> costs(to.size() + 1);
  std::iota(costs.begin(), costs.end(), 0);
  std::vector<std::size_t> above = costs;
  for (std::size_t row = 1; row <= from.size(); ++row) {
    const std::vector<std::size_t> two_above = std::exchange(above, costs);
    costs[0] = row;
    for (std::size_t i = 1; i < costs.size(); ++i) {
      const std::size_t replacing = above[i - 1] + (from[row - 1] == to[i - 1] ? 0 : 1);
      costs[i] = std::min({replacing, above[i] + 1, costs[i - 1] + 1});
      if (row > 1 && i > 1 && from[row - 1] == to[i - 2] && from[row - 2] == to[i - 1]) {
        costs[i] = std::min(costs[i], two_above[i - 2] + 1);
      }
    }
  }
  return costs.back();
}

std::string letters_of(std::string_view name) {
  std::string letters(name);
  std::erase_if(letters, [](char c) { return std::string_view("_-. ").contains(c); });
  absl::AsciiStrToLower(&letters);
  return letters;
}

std::size_t shared_start(std::string_view one, std::string_view other) {
  return static_cast<std::size_t>(std::ranges::mismatch(one, other).in1 - one.begin());
}

// Absent if the two are too far apart for one to be meant as the other.
std::optional<std::size_t> distance_if_near(std::string_view typed, std::string_view candidate) {
  // A schema or a group of settings that both begin with makes no two names alike.
  const std::size_t qualifier = typed.substr(0, shared_start(typed, candidate)).rfind('.') + 1;
  const std::string one = letters_of(typed.substr(qualifier));
  const std::string other = letters_of(candidate.substr(qualifier));
  const std::size_t shorter = std::min(one.size(), other.size());
  const std::size_t longer = std::max(one.size(), other.size());
  const std::size_t distance = edit_distance(one, other);
  const bool is_slip = distance <= std::min<std::size_t>(2, longer / 3);
  // As `mongo` for `mongodb`, or `entity` for `entities`.
  const std::size_t stem = shared_start(one, other);
  const bool has_other_ending = stem >= 4 && stem + 1 >= shorter && 2 * stem >= longer;
  return is_slip || has_other_ending ? std::optional(distance) : std::nullopt;
}

}  // namespace

std::string nearest(std::string_view typed, std::span<const std::string> candidates) {
  constexpr std::size_t longest_name = 128;
  typed = typed.substr(0, longest_name);
  std::string best;
  std::size_t least = SIZE_MAX;
  for (const std::string& candidate : candidates) {
    const std::size_t distance = distance_if_near(typed, candidate).value_or(SIZE_MAX);
    if (distance >= least) continue;
    least = distance;
    best = candidate;
  }
  return best;
}

std::string did_you_mean(std::string_view typed, std::span<const std::string> candidates,
                         std::string otherwise) {
  const std::string likely = nearest(typed, candidates);
  return likely.empty() ? std::move(otherwise) : "Did you mean `" + likely + "`?";
}

}  // namespace rowtide
