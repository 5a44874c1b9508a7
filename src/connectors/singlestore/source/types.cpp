#include "connectors/singlestore/source/types.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <charconv>
#include <utility>

#include "clients/mysql/column_type.h"
#include "clients/mysql/quoting.h"
#include "model/canonical.h"

namespace rowtide::singlestore {
namespace {

constexpr std::string_view system_name = "singlestore";
constexpr std::string_view internal_id_name = "internal id";
constexpr std::string_view zero_date = "0000-00-00";
constexpr std::string_view before_all_dates = "-infinity";

// Leaves the labels of enum('Up','Down') as they are.
std::string in_lower_case(std::string_view spelled) {
  const std::size_t labels = std::min(spelled.find('\''), spelled.size());
  return absl::AsciiStrToLower(std::string(spelled.substr(0, labels)))
      .append(spelled.substr(labels));
}

// mysql::parse_type() tells what Rowtide would write to a target column of this type. A source
// column can hold other values, which this allows for.
Type logical_type(const std::string& native) {
  using Form = mysql::ColumnType::Form;
  if (native.starts_with("set(")) return {.kind = Kind::text};
  if (native.starts_with("vector(")) return {.kind = Kind::json};
  if (native == "bson") return {.kind = Kind::bytes};

  const mysql::ColumnType parsed = mysql::parse_type(native);
  Type type = parsed.holds;
  type.padded = false;
  if (parsed.is_large) type.length.reset();
  if (parsed.form == Form::json) type.kind = Kind::json;
  if (parsed.form == Form::integer && type.kind == Kind::boolean) type.kind = Kind::int16;
  if (parsed.form == Form::datetime) type.kind = Kind::timestamp;
  // A TIME can be negative, or longer than a day.
  if (parsed.form == Form::time) return {.kind = Kind::other};
  return type;
}

std::uint64_t big_endian(std::string_view bytes) {
  std::uint64_t number = 0;
  for (const char byte : bytes) number = number << 8 | static_cast<unsigned char>(byte);
  return number;
}

template <typename Float>
std::string_view shortest(std::string_view sent, std::string& scratch) {
  Float number = 0;
  if (std::from_chars(sent.begin(), sent.end(), number).ec != std::errc()) return sent;
  canonical::write_float(scratch, number);
  return scratch;
}

std::string_view without_trailing_zeros(std::string_view moment) {
  if (!moment.contains('.')) return moment;
  const std::size_t last = moment.find_last_not_of('0');
  return moment.substr(0, moment[last] == '.' ? last : last + 1);
}

bool is_plain_number(std::string_view text) {
  if (text.starts_with('-')) text.remove_prefix(1);
  return !text.empty() && text.find_first_not_of("0123456789.") == std::string_view::npos;
}

}  // namespace

Type source_type(std::string_view spelled) {
  std::string native = in_lower_case(spelled);
  Type type = logical_type(native);
  type.system = system_name;
  type.native = std::move(native);
  return type;
}

Type internal_id_type() {
  return {.system = std::string(system_name), .native = std::string(internal_id_name)};
}

bool is_internal_id(const Column& column) { return column.type.native == internal_id_name; }

Codec::Codec(const Type& type) : form_(form_of(type)) {}

Codec::Form Codec::form_of(const Type& type) {
  if (type.native.starts_with("bit")) return type.kind == Kind::boolean ? Form::flag : Form::bits;
  if (type.native.starts_with("year")) return Form::year;
  if (type.native.starts_with("time") || type.native.starts_with("date")) return Form::moment;
  switch (type.kind) {
    case Kind::int16:
    case Kind::int32:
    case Kind::int64:
      return Form::number;
    case Kind::decimal:  // FLOAT(7,2) has this kind too.
      return type.native.starts_with("float") || type.native.starts_with("double") ? Form::opaque
                                                                                   : Form::number;
    case Kind::float32:
      return Form::float32;
    case Kind::float64:
      return Form::float64;
    case Kind::bytes:
      return Form::bytes;
    case Kind::text:
      return Form::text;
    default:
      return Form::opaque;
  }
}

std::string_view Codec::decode(std::string_view sent, std::string& scratch) const {
  scratch.clear();
  switch (form_) {
    case Form::number:
    case Form::text:
    case Form::opaque:
      return sent;
    case Form::year:
      return sent == "0000" ? "0" : sent;
    case Form::flag:
      return big_endian(sent) == 0 ? "f" : "t";
    case Form::bits:
      return scratch = std::to_string(big_endian(sent));
    case Form::float32:
      return shortest<float>(sent, scratch);
    case Form::float64:
      return shortest<double>(sent, scratch);
    case Form::moment:
      return sent.starts_with(zero_date) ? before_all_dates : without_trailing_zeros(sent);
    case Form::bytes:
      canonical::write_bytes(scratch, sent);
      return scratch;
  }
  std::unreachable();
}

bool Codec::has_exact_literals() const {
  return form_ != Form::float32 && form_ != Form::float64 && form_ != Form::opaque;
}

void Codec::append_literal(std::string& out, std::string_view value) const {
  using mysql::Spelling;
  if (form_ == Form::flag) {
    out += value == "t" ? '1' : '0';
  } else if (form_ == Form::bytes) {
    std::string bytes(canonical::bytes_size(value), '\0');
    if (!canonical::read_bytes(value, bytes)) bytes = value;
    mysql::append_literal(out, Spelling::bytes, bytes);
  } else if (form_ == Form::moment && value == before_all_dates) {
    mysql::append_literal(out, Spelling::text, zero_date);
  } else {
    const bool is_numeric = form_ == Form::number || form_ == Form::year || form_ == Form::bits;
    mysql::append_literal(
        out, is_numeric && is_plain_number(value) ? Spelling::number : Spelling::text, value);
  }
}

}  // namespace rowtide::singlestore
