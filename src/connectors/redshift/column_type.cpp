#include "connectors/redshift/column_type.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

namespace rowtide::redshift {
namespace {

constexpr int most_digits = 38;

struct Spellings {
  Kind kind;
  std::array<std::string_view, 5> words;  // The first is the one used.
  bool padded = false;
};

constexpr auto spellings = std::to_array<Spellings>({
    {Kind::boolean, {"boolean", "bool"}},
    {Kind::int16, {"smallint", "int2"}},
    {Kind::int32, {"integer", "int", "int4"}},
    {Kind::int64, {"bigint", "int8"}},
    {Kind::float32, {"real", "float4"}},
    {Kind::float64, {"double precision", "float8", "float"}},
    {Kind::decimal, {"numeric", "decimal"}},
    {Kind::text, {"varchar", "character varying", "nvarchar", "text"}},
    {Kind::text, {"char", "character", "nchar"}, true},
    {Kind::bytes, {"varbyte", "varbinary", "binary varying"}},
    {Kind::date, {"date"}},
    {Kind::time, {"time", "time without time zone"}},
    {Kind::timestamp, {"timestamp", "timestamp without time zone"}},
    {Kind::timestamptz, {"timestamptz", "timestamp with time zone"}},
    {Kind::json, {"super"}},
});

// From "12, 2)". `max` gives `largest`.
std::optional<std::vector<int>> read_numbers(std::string list, int largest) {
  std::vector<int> numbers;
  if (list.empty()) return numbers;
  if (!list.ends_with(')')) return std::nullopt;
  list.pop_back();
  for (const auto item : absl::StrSplit(list, ',')) {
    int& number = numbers.emplace_back(largest);
    if (item != "max" && (!absl::SimpleAtoi(item, &number) || number < 0)) return std::nullopt;
  }
  return numbers;
}

std::optional<ColumnType> sized_type(const Spellings& family, const std::string& arguments) {
  const bool is_binary = family.kind == Kind::bytes;
  const std::size_t largest = is_binary ? longest_varbyte : family.padded ? 4096 : longest_varchar;
  const auto numbers = read_numbers(arguments, static_cast<int>(largest));
  if (!numbers || numbers->size() > 1) return std::nullopt;
  const std::size_t usual = is_binary ? 64'000 : family.padded ? 1 : 256;
  const std::size_t bytes = numbers->empty() ? usual : static_cast<std::size_t>(numbers->front());
  if (bytes == 0 || bytes > largest) return std::nullopt;
  return {{fmt::format("{}({})", family.words.front(), bytes), family.kind, bytes, family.padded}};
}

std::optional<ColumnType> decimal_type(int precision, int scale) {
  if (precision < 1 || precision > most_digits || scale > std::min(precision, most_digits - 1)) {
    return std::nullopt;
  }
  return {{.name = fmt::format("numeric({},{})", precision, scale),
           .kind = Kind::decimal,
           .precision = precision,
           .scale = scale}};
}

std::optional<ColumnType> type_in(const Spellings& family, const std::string& arguments) {
  if (family.kind == Kind::text || family.kind == Kind::bytes) return sized_type(family, arguments);
  if (family.kind == Kind::decimal) {
    const auto numbers = read_numbers(arguments, 0);
    if (!numbers || numbers->size() > 2) return std::nullopt;
    return decimal_type(numbers->empty() ? 18 : numbers->front(),
                        numbers->size() == 2 ? numbers->back() : 0);
  }
  if (!arguments.empty()) return std::nullopt;
  return {{std::string(family.words.front()), family.kind}};
}

ColumnType type_for_decimal(const Type& source) {
  if (!source.precision || !source.scale) return varchar(longest_varchar);
  const int scale = std::max(*source.scale, 0);
  const int digits = std::max(*source.precision - *source.scale, 0) + scale;
  // Redshift keeps 19 digits in 64 bits, which cannot hold every such number, so 20 are asked for.
  return decimal_type(digits == 19 ? 20 : digits, scale).value_or(varchar(longest_varchar));
}

}  // namespace

ColumnType varchar(std::size_t bytes) {
  bytes = std::clamp<std::size_t>(bytes, 1, longest_varchar);
  return {fmt::format("varchar({})", bytes), Kind::text, bytes};
}

ColumnType parse_type(const std::string& spelled) {
  auto [word, arguments] = std::pair<std::string, std::string>(
      absl::StrSplit(absl::AsciiStrToLower(spelled), absl::MaxSplits('(', 1)));
  absl::RemoveExtraAsciiWhitespace(&word);
  absl::RemoveExtraAsciiWhitespace(&arguments);
  for (const Spellings& family : spellings) {
    if (word.empty() || std::ranges::count(family.words, word) == 0) continue;
    if (std::optional<ColumnType> type = type_in(family, arguments)) return std::move(*type);
  }
  return {spelled};
}

ColumnType type_for(const Type& source) {
  constexpr std::size_t widest_character = 4;
  if (source.array) return parse_type("super");
  switch (source.kind) {
    case Kind::decimal:
      return type_for_decimal(source);
    case Kind::text:
    case Kind::other:
      if (!source.length) return varchar(longest_varchar);
      return varchar(widest_character * static_cast<std::size_t>(*source.length));
    case Kind::uuid:
      return varchar(36);
    case Kind::bytes:
      return parse_type("varbyte(max)");
    default:
      return *type_in(*std::ranges::find(spellings, source.kind, &Spellings::kind), "");
  }
}

TargetType target_type(const ColumnType& type, bool grows) {
  // Mapping is told that SUPER holds text, the only kind that takes both arrays and JSON.
  if (type.kind == Kind::json) return {type.name, {.kind = Kind::text}};
  Type holds{
      .kind = type.kind, .precision = type.precision, .scale = type.scale, .padded = type.padded};
  const bool is_unlimited =
      type.is_varchar() ? grows || type.bytes == longest_varchar : type.bytes == longest_varbyte;
  if (type.bytes > 0 && !is_unlimited) holds.length = static_cast<int>(type.bytes);
  return {type.name, std::move(holds)};
}

}  // namespace rowtide::redshift
