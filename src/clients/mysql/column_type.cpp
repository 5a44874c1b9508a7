#include "clients/mysql/column_type.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <utility>

namespace rowtide::mysql {
namespace {

using Form = ColumnType::Form;

constexpr int most_digits = 65;
constexpr int most_decimals = 30;
// Longer ones would soon fill the 65,535 bytes of a row.
constexpr int longest_proposed_varchar = 1024;

// decimal(12,2) unsigned
struct Spelled {
  std::string word;
  std::vector<int> sizes;
  bool is_unsigned = false;

  std::string with_sizes() const {
    return sizes.empty() ? word : fmt::format("{}({})", word, absl::StrJoin(sizes, ","));
  }
};

template <typename Value, std::size_t size>
std::optional<Value> look_up(const std::array<std::pair<std::string_view, Value>, size>& table,
                             std::string_view word) {
  const auto* found = std::ranges::find(table, word, [](const auto& entry) { return entry.first; });
  return found == table.end() ? std::nullopt : std::optional(found->second);
}

std::optional<Spelled> split_type(std::string_view spelled) {
  static constexpr auto synonyms = std::to_array<std::pair<std::string_view, std::string_view>>({
      {"integer", "int"},
      {"numeric", "decimal"},
      {"dec", "decimal"},
      {"real", "double"},
      {"double precision", "double"},
      {"character", "char"},
      {"character varying", "varchar"},
  });
  Spelled type;
  std::vector<std::string> words;
  const std::string lowered = absl::AsciiStrToLower(std::string(spelled));
  for (const auto piece : absl::StrSplit(lowered, absl::ByAnyChar("(), "), absl::SkipEmpty())) {
    if (int size = 0; absl::SimpleAtoi(piece, &size)) {
      if (size < 0 || type.sizes.size() == 2) return std::nullopt;
      type.sizes.push_back(size);
    } else if (piece == "unsigned" || piece == "zerofill") {
      type.is_unsigned = true;
    } else {
      words.emplace_back(piece);
    }
  }
  type.word = absl::StrJoin(words, " ");
  if (type.word == "bool" || type.word == "boolean") return Spelled{"tinyint", {1}};
  if (const auto usual = look_up(synonyms, type.word)) type.word = *usual;
  return type;
}

ColumnType ranged(std::string name, Form form, std::int64_t least, std::uint64_t greatest) {
  ColumnType type{std::move(name), form, {}, true, least, greatest};
  type.holds.kind = greatest <= std::numeric_limits<std::int16_t>::max()   ? Kind::int16
                    : greatest <= std::numeric_limits<std::int32_t>::max() ? Kind::int32
                                                                           : Kind::int64;
  if (std::cmp_greater(greatest, std::numeric_limits<std::int64_t>::max())) {
    type.holds = {.kind = Kind::decimal, .precision = 20, .scale = 0};
  }
  return type;
}

std::uint64_t all_ones(int bits) { return ~std::uint64_t{0} >> (64 - bits); }

std::optional<ColumnType> integer_type(const Spelled& spelled) {
  static constexpr auto widths = std::to_array<std::pair<std::string_view, int>>(
      {{"tinyint", 8}, {"smallint", 16}, {"mediumint", 24}, {"int", 32}, {"bigint", 64}});
  const int size = spelled.sizes.empty() ? 0 : spelled.sizes.front();
  if (spelled.word == "year") return ranged("year", Form::integer, 1901, 2155);
  if (spelled.word == "bit" && size <= 64) {
    const int bits = std::max(size, 1);
    ColumnType type = ranged(fmt::format("bit({})", bits), Form::bit, 0, all_ones(bits));
    if (bits == 1) type.holds.kind = Kind::boolean;
    return type;
  }
  const std::optional<int> bits = look_up(widths, spelled.word);
  if (!bits) return std::nullopt;
  if (*bits == 8 && size == 1) return {{"tinyint(1)", Form::integer, {.kind = Kind::boolean}}};
  if (spelled.is_unsigned)
    return ranged(spelled.word + " unsigned", Form::integer, 0, all_ones(*bits));
  const std::uint64_t greatest = all_ones(*bits - 1);
  ColumnType type =
      ranged(spelled.word, Form::integer, -static_cast<std::int64_t>(greatest) - 1, greatest);
  type.is_narrow = *bits == 8 || *bits == 24;
  return type;
}

std::optional<ColumnType> fraction_type(Spelled spelled) {
  ColumnType type;
  if (spelled.word == "decimal") {
    if (spelled.sizes.empty()) spelled.sizes.push_back(10);
    spelled.sizes.resize(2);
    type.form = Form::decimal;
  } else if (spelled.word == "float" || spelled.word == "double") {
    if (spelled.sizes.size() == 1) return std::nullopt;
    const bool is_single = spelled.word == "float";
    type.form = is_single ? Form::float32 : Form::float64;
    type.holds.kind = is_single ? Kind::float32 : Kind::float64;
  } else {
    return std::nullopt;
  }
  if (!spelled.sizes.empty()) {
    const auto [precision, scale] = std::pair(spelled.sizes[0], spelled.sizes[1]);
    if (scale > precision || (type.form == Form::decimal && precision > most_digits)) return {};
    type.holds = {.kind = Kind::decimal, .precision = precision, .scale = scale};
  }
  type.name = spelled.with_sizes() + (spelled.is_unsigned ? " unsigned" : "");
  return type;
}

std::optional<ColumnType> string_type(Spelled spelled) {
  // In bytes. 0: as much as a value can have.
  static constexpr auto large = std::to_array<std::pair<std::string_view, int>>(
      {{"tiny", 255}, {"", 65'535}, {"medium", 16'777'215}, {"long", 0}});
  const std::string& word = spelled.word;
  if (word == "json") return {{.name = word, .form = Form::json, .is_large = true}};
  if (word == "uuid") return {{.name = word, .form = Form::text, .holds = {.kind = Kind::uuid}}};

  const bool is_text = word.ends_with("char") || word.ends_with("text");
  ColumnType type{.form = is_text ? Form::text : Form::bytes,
                  .holds = {.kind = is_text ? Kind::text : Kind::bytes},
                  .is_fixed = word == "char" || word == "binary",
                  .is_large = word.ends_with("text") || word.ends_with("blob")};
  if (type.is_large) {
    const std::optional<int> bytes = look_up(large, word.substr(0, word.size() - 4));
    if (!bytes || !spelled.sizes.empty()) return std::nullopt;
    if (*bytes > 0) type.most_bytes = *(type.holds.length = bytes);
  } else {
    if (type.is_fixed && spelled.sizes.empty()) spelled.sizes.push_back(1);
    const bool is_varying = word == "varchar" || word == "varbinary";
    if (!(type.is_fixed || is_varying) || spelled.sizes.size() != 1) return std::nullopt;
    type.holds.length = spelled.sizes.front();
    type.holds.padded = word == "char";
    if (!is_text) type.most_bytes = spelled.sizes.front();
  }
  type.name = spelled.with_sizes();
  return type;
}

std::optional<ColumnType> moment_type(Spelled spelled) {
  static constexpr auto kinds = std::to_array<std::pair<std::string_view, Kind>>(
      {{"time", Kind::time}, {"datetime", Kind::timestamp}, {"timestamp", Kind::timestamptz}});
  if (spelled.word == "date") return {{"date", Form::date, {.kind = Kind::date}}};
  const std::optional<Kind> kind = look_up(kinds, spelled.word);
  const int scale = spelled.sizes.empty() ? 0 : spelled.sizes.front();
  if (!kind || scale > 6) return std::nullopt;
  spelled.sizes.resize(scale > 0 ? 1 : 0);
  return {{spelled.with_sizes(),
           *kind == Kind::time ? Form::time : Form::datetime,
           {.kind = *kind, .scale = scale}}};
}

// enum('a','it''s')
ColumnType enumeration_type(std::string_view spelled) {
  ColumnType type{.name = std::string(spelled), .form = Form::enumeration};
  bool is_quoted = false;
  for (std::size_t at = 0; at + 1 < spelled.size(); ++at) {
    if (!is_quoted) {
      is_quoted = spelled[at] == '\'';
      if (is_quoted) type.labels.emplace_back();
    } else if (spelled[at] == '\\' || spelled.substr(at, 2) == "''") {
      type.labels.back() += spelled[++at];
    } else if (spelled[at] == '\'') {
      is_quoted = false;
    } else {
      type.labels.back() += spelled[at];
    }
  }
  return type;
}

std::string decimal_for(const Type& source) {
  if (!source.precision) return "longtext";
  // PostgreSQL's scale may be negative, or greater than the precision.
  const int scale = source.scale.value_or(0);
  const int decimals = std::max(scale, 0);
  const int digits = std::max(*source.precision - scale, 0) + decimals;
  if (digits > most_digits || decimals > most_decimals) return "longtext";
  return fmt::format("decimal({},{})", digits, decimals);
}

std::string name_for(const Type& source) {
  if (source.array) return "json";
  switch (source.kind) {
    case Kind::boolean:
      return "boolean";
    case Kind::int16:
      return "smallint";
    case Kind::int32:
      return "int";
    case Kind::int64:
      return "bigint";
    case Kind::float32:  // A FLOAT is printed with only six digits.
    case Kind::float64:
      return "double";
    case Kind::decimal:
      return decimal_for(source);
    case Kind::text:  // Never CHAR, which drops trailing spaces.
      if (!source.length || *source.length > longest_proposed_varchar) return "longtext";
      return fmt::format("varchar({})", *source.length);
    case Kind::bytes:
      return "longblob";
    case Kind::date:
      return "date";
    case Kind::time:
      return "time(6)";
    case Kind::timestamp:
    case Kind::timestamptz:  // A TIMESTAMP ends in 2038.
      return "datetime(6)";
    case Kind::uuid:
      return "varchar(36)";
    case Kind::json:
      return "json";
    case Kind::other:
      return "longtext";
  }
  std::unreachable();
}

}  // namespace

ColumnType parse_type(std::string_view spelled) {
  if (spelled.starts_with("enum('")) return enumeration_type(spelled);
  std::optional<ColumnType> type;
  if (const std::optional<Spelled> parts = split_type(spelled)) {
    type = integer_type(*parts);
    if (!type) type = fraction_type(*parts);
    if (!type) type = moment_type(*parts);
    if (!type) type = string_type(*parts);
  }
  return type.value_or(ColumnType{.name = std::string(spelled), .holds = {.kind = Kind::other}});
}

TargetType target_type(const ColumnType& type) {
  std::string limit;
  if (type.is_narrow && type.holds.kind != Kind::boolean) {
    limit = fmt::format("{} to {}", type.least, type.greatest);
  }
  if (type.holds.kind == Kind::timestamptz) limit = "the years 1970 to 2038";
  if (type.form == Form::enumeration) limit = "its labels";

  TargetType target{.name = type.name, .holds = type.holds};
  if (limit.empty()) return target;
  target.caveat =
      Problem{.code = "mysql.narrow_type",
              .summary = fmt::format("{} holds only {}, so a row with any other value is "
                                     "refused.",
                                     type.name, limit),
              .fix = "If that matters, use a wider type on the target."};
  return target;
}

ColumnType type_for(const Type& source) { return parse_type(name_for(source)); }

}  // namespace rowtide::mysql
