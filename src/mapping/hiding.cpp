#include "mapping/hiding.h"

#include <algorithm>
#include <utility>

namespace rowtide {

void hide_as_much(ColumnRule& rule, const ColumnRule& other) {
  const auto shown = [](const Mask& mask) { return std::pair(mask.method, mask.length); };
  rule.skip |= other.skip;
  if (other.mask && (!rule.mask || shown(*other.mask) < shown(*rule.mask))) rule.mask = other.mask;
  for (const ColumnName& alias : other.aliases) {
    if (std::ranges::count(rule.aliases, alias) == 0) rule.aliases.push_back(alias);
  }
}

}  // namespace rowtide
