#include "clients/mysql/field.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <utility>

#include "model/canonical.h"
#include "sdk/sql/json.h"

namespace rowtide::mysql {
namespace {

using Form = ColumnType::Form;

constexpr std::string_view beyond_range = "is out of the column's range";
constexpr std::string_view unreadable = "is not valid for the column's type";

constexpr Encoded refused(std::string_view reason) { return {.refusal = reason}; }

template <typename Number>
bool read_number(std::string_view text, Number& number) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end();
}

std::string_view shortest(double number, std::string& scratch) {
  std::array<char, 32> text{};
  return scratch.assign(text.begin(), std::to_chars(text.begin(), text.end(), number).ptr);
}

bool is_plain_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  const auto is_part = [](char c) { return (c >= '0' && c <= '9') || c == '.'; };
  return !text.empty() && std::ranges::all_of(text, is_part);
}

std::string_view without_trailing(std::string_view text, char c) {
  return text.substr(0, text.find_last_not_of(c) + 1);
}

std::string_view without_fraction_zeros(std::string_view text) {
  return text.contains('.') ? without_trailing(without_trailing(text, '0'), '.') : text;
}

// A ZEROFILL column prints leading zeros.
std::string_view without_leading_zeros(std::string_view text) {
  while (text.size() > 1 && text[0] == '0' && text[1] != '.') text.remove_prefix(1);
  return text;
}

Encoded encode_float(std::string_view value, bool is_single, std::string& scratch) {
  double number = 0;
  float single = 0;
  if (is_single ? !read_number(value, single) : !read_number(value, number)) {
    return refused(beyond_range);
  }
  // The server reads a double and narrows it, so it gets one that narrows exactly.
  if (is_single) number = single;
  if (!std::isfinite(number)) return refused("is NaN or infinite");
  if (number == 0 && std::signbit(number)) return refused("is -0, whose sign would be lost");
  return {shortest(number, scratch)};
}

}  // namespace

Field::Field(const Type& given, CatalogColumn column, const Traits& traits)
    : column_(std::move(column)),
      given_(given.kind),
      given_array_(given.array),
      earliest_year_(traits.earliest_year),
      parses_json_(column_.type.form == Form::json && !traits.keeps_json_text),
      json_limits_{.rounds_twice = parses_json_ && traits.rounds_json_twice},
      renumbers_zero_(column_.counts_itself() && !traits.keeps_counter_zero),
      has_three_byte_characters_(column_.character_set == "utf8" ||
                                 column_.character_set == "utf8mb3") {
  if (column_.type.form <= Form::float64) spelling_ = Spelling::number;
  if (column_.type.form == Form::bit || column_.type.form == Form::bytes)
    spelling_ = Spelling::bytes;
}

std::string Field::selection() const {
  return quote(column_.name) + (column_.type.form == Form::float32 ? " + 0e0" : "");
}

Encoded Field::encode(std::string_view canonical, std::string& scratch) const {
  const Form form = column_.type.form;
  if (form <= Form::bit) return encode_number(canonical, scratch);
  if (form >= Form::date && form <= Form::datetime) return encode_moment(canonical);
  return encode_string(canonical, scratch);
}

Encoded Field::encode_number(std::string_view value, std::string& scratch) const {
  const ColumnType& type = column_.type;
  if (given_ == Kind::boolean) value = value == "t" ? "1" : "0";
  if (type.form == Form::float32 || type.form == Form::float64) {
    return encode_float(value, type.form == Form::float32, scratch);
  }
  if (!is_plain_number(value)) return refused("is NaN or infinite");
  if (renumbers_zero_ && value == "0") return refused("is 0, which AUTO_INCREMENT would replace");
  if (!type.is_narrow) return {value};

  std::int64_t negative = 0;
  std::uint64_t positive = 0;
  const bool fits = value.starts_with('-')
                        ? read_number(value, negative) && negative >= type.least
                        : read_number(value, positive) && positive <= type.greatest &&
                              std::cmp_greater_equal(positive, type.least);
  if (!fits) return refused(beyond_range);
  if (type.form != Form::bit) return {value};
  scratch.clear();
  do {
    scratch.insert(0, 1, static_cast<char>(positive & 0xFFU));
  } while ((positive >>= 8U) != 0);
  return {scratch};
}

Encoded Field::encode_moment(std::string_view value) const {
  const ColumnType& type = column_.type;
  if (type.form != Form::time) {
    const bool has_usual_year = value.size() > 4 && value[4] == '-' && !value.ends_with("BC");
    if (!has_usual_year || value < earliest_year_) return refused(beyond_range);
    if (value.ends_with("+00")) value.remove_suffix(3);
  }
  const bool is_beyond_timestamp =
      type.holds.kind == Kind::timestamptz &&
      (value < "1970-01-01 00:00:01" || value >= "2038-01-19 03:14:08");
  if (is_beyond_timestamp) return refused(beyond_range);
  // Extra fractional digits are cut here, a loss that mapping has declared. Left to the servers,
  // one would round and another cut.
  const auto scale = static_cast<std::size_t>(type.holds.scale.value_or(0));
  const std::size_t point = scale < 6 ? value.find('.') : std::string_view::npos;
  if (point == std::string_view::npos) return {value};
  return {value.substr(0, scale == 0 ? point : point + 1 + scale)};
}

Encoded Field::encode_string(std::string_view value, std::string& scratch) const {
  const ColumnType& type = column_.type;
  if (given_array_ && type.holds.kind == Kind::text && type.is_large && !type.holds.length) {
    scratch.clear();
    if (!sql::write_json_array(scratch, value, given_, json_limits_)) return refused(unreadable);
    value = scratch;
  } else if (type.form == Form::bytes && given_ == Kind::bytes && !given_array_) {
    scratch.resize(canonical::bytes_size(value));
    if (!canonical::read_bytes(value, scratch)) return refused(unreadable);
    value = scratch;
  } else if (type.holds.padded) {
    value = without_trailing(value, ' ');
  }
  return {value, string_refusal(value)};
}

std::string_view Field::string_refusal(std::string_view value) const {
  const ColumnType& type = column_.type;
  const auto starts_character = [](unsigned char c) { return (c & 0xC0U) != 0x80U; };
  const bool has_too_many_characters =
      type.holds.length && std::cmp_greater(value.size(), *type.holds.length) &&
      std::ranges::count_if(value, starts_character) > *type.holds.length;
  if (has_too_many_characters || value.size() > type.most_bytes.value_or(value.size())) {
    return "is too long for the column";
  }
  if (type.form == Form::bytes && type.is_fixed && value.size() != type.most_bytes) {
    return "is shorter than the column, which would pad it";
  }
  if (has_three_byte_characters_ &&
      std::ranges::any_of(value, [](unsigned char c) { return c >= 0xF0; })) {
    return "has a character that the column's character set lacks";
  }
  if (type.form == Form::enumeration && std::ranges::count(type.labels, value) == 0) {
    return "is not one of the column's labels";
  }
  if (parses_json_ && !sql::normal_json(value, json_limits_)) {
    return "is not JSON that the column keeps: it may repeat a key, or have too long a number";
  }
  return {};
}

std::string_view Field::stored_form(std::string_view value, std::string& scratch) const {
  switch (column_.type.form) {
    case Form::integer:
    case Form::decimal:
      return without_leading_zeros(without_fraction_zeros(value));
    case Form::float32:
    case Form::float64: {
      double number = 0;
      return read_number(value, number) ? shortest(number, scratch) : value;
    }
    case Form::bit:
      return value.substr(std::min(value.find_first_not_of('\0'), value.size()));
    case Form::time:
    case Form::datetime:
      return without_fraction_zeros(value);
    default:
      break;
  }
  if (!parses_json_) return value;
  std::optional<std::string> normal = sql::normal_json(value);
  return normal ? std::string_view(scratch = std::move(*normal)) : value;
}

std::string Field::show(std::string_view stored) const {
  if (spelling_ != Spelling::bytes || given_ == Kind::text) return std::string(stored);
  std::string hex;
  canonical::write_bytes(hex, stored);
  return hex;
}

}  // namespace rowtide::mysql
