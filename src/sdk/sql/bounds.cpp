#include "sdk/sql/bounds.h"

#include "sdk/sql/text.h"

namespace rowtide::sql {

std::optional<std::string> within(std::span<const Bounds> regions, const Comparer& compare) {
  bool is_whole = true;
  const auto within_column = [&](const ColumnBounds& bounds) {
    const auto test = [&](std::string_view by, std::string_view value) {
      const auto written = compare(static_cast<std::size_t>(bounds.column), by, value);
      is_whole &= written.has_value();
      return written.value_or("");
    };
    if (!bounds.values.empty()) {
      const auto equals = [&](const std::string& value) { return test("=", value); };
      return '(' + list(bounds.values, equals, " OR ") + ')';
    }
    std::vector<std::string> tests;
    if (bounds.least) tests.push_back(test(">=", *bounds.least));
    if (bounds.end) tests.push_back(test(bounds.includes_end ? "<=" : "<", *bounds.end));
    return list(tests, {}, " AND ");
  };
  const auto within_region = [&](const Bounds& region) {
    return '(' + list(region, within_column, " AND ") + ')';
  };
  std::string condition = '(' + list(regions, within_region, " OR ") + ')';
  return is_whole ? std::optional(std::move(condition)) : std::nullopt;
}

}  // namespace rowtide::sql
