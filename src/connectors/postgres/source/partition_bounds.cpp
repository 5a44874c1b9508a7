#include "connectors/postgres/source/partition_bounds.h"

#include <string>
#include <utility>
#include <vector>

#include "sdk/sql/bounds.h"

namespace rowtide::postgres {
namespace {

// Absent for MINVALUE, MAXVALUE and NULL.
using BoundValue = std::optional<std::string>;

bool skip(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

// The server prints a number or a boolean bare, and any other constant in quotes.
BoundValue take_value(std::string_view& text) {
  if (skip(text, "'")) {
    std::string value;
    while (!text.empty() && (!skip(text, "'") || text.starts_with('\''))) {
      value += text.front();
      text.remove_prefix(1);
    }
    return value;
  }
  const std::string_view word = text.substr(0, text.find_first_of(",)"));
  text.remove_prefix(word.size());
  if (word == "true" || word == "false") return std::string(word.substr(0, 1));
  if (word.empty() || word.find_first_not_of("0123456789.") != std::string_view::npos) return {};
  return std::string(word);
}

// Empty if `text` does not go on with a list in brackets.
std::vector<BoundValue> take_list(std::string_view& text) {
  if (!skip(text, "(")) return {};
  std::vector<BoundValue> values{take_value(text)};
  while (skip(text, ", ")) values.push_back(take_value(text));
  return skip(text, ")") ? values : std::vector<BoundValue>();
}

bool has_one_order(Kind kind) { return sql::is_number_or_date(kind) || kind == Kind::uuid; }

}  // namespace

std::optional<ColumnBounds> parse_partition_bound(std::string_view bound, const Column& column) {
  const Type& type = column.type;
  if (type.array) return std::nullopt;
  ColumnBounds bounds{.column = column.id};
  if (skip(bound, "FOR VALUES IN ")) {
    // An extension's text may take different strings for equal.
    const bool is_plain_text =
        type.kind == Kind::text && !type.padded &&
        (type.user_types.empty() || type.user_types.front().form != UserType::Form::extension);
    if (!has_one_order(type.kind) && type.kind != Kind::boolean && !is_plain_text)
      return std::nullopt;
    for (BoundValue& value : take_list(bound)) {
      if (!value) return std::nullopt;
      bounds.values.push_back(std::move(*value));
    }
    return bounds.values.empty() ? std::nullopt : std::optional(bounds);
  }
  if (!has_one_order(type.kind) || !skip(bound, "FOR VALUES FROM ")) return std::nullopt;
  const std::vector<BoundValue> from = take_list(bound);
  const std::vector<BoundValue> to =
      skip(bound, " TO ") ? take_list(bound) : std::vector<BoundValue>();
  if (from.empty() || to.empty() || (!from.front() && !to.front())) return std::nullopt;
  bounds.least = from.front();
  bounds.end = to.front();
  bounds.includes_end = to.size() > 1;  // The later columns then decide.
  return bounds;
}

}  // namespace rowtide::postgres
