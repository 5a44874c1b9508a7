#include "connectors/mongodb/source/fields.h"

#include <absl/strings/escaping.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "clients/bson/extended_json.h"
#include "clients/bson/whole_documents.h"
#include "model/canonical.h"
#include "model/numbers.h"
#include "model/type_mismatch.h"

namespace rowtide::mongodb {
namespace {

struct FormType {
  std::string_view tag;  // Stored in saved schemas, so it must not change.
  Kind kind;
};

// In the order of Form.
constexpr auto form_types = std::to_array<FormType>({
    {"undecided", Kind::text},
    {"objectId", Kind::text},
    {"string", Kind::text},
    {"long", Kind::int64},
    {"double", Kind::float64},
    {"decimal", Kind::decimal},
    {"bool", Kind::boolean},
    {"date", Kind::timestamptz},
    {"uuid", Kind::uuid},
    {"binData", Kind::bytes},
    {"any", Kind::json},
    {"any _id", Kind::text},
});

// Every whole number up to this is a double.
constexpr std::int64_t exact_in_double = std::int64_t{1} << 53;

bool is_whole_type(BsonView value) {
  return value.type == BsonType::int32 || value.type == BsonType::int64;
}

std::optional<std::string_view> uuid_in(BsonView value) {
  const auto bytes = value.binary(uuid_subtype);
  return bytes && bytes->size() == 16 ? bytes : std::nullopt;
}

// A Decimal128 as text with no exponent, keeping its trailing zeros.
std::string plain_decimal(BsonView value) {
  std::string text = decimal_text(value);
  if (text.contains("NaN") || text.contains("Inf")) return text;
  const bool is_negative = text.starts_with('-');
  const std::size_t e = std::min(text.find('E'), text.size());
  int exponent = e == text.size() ? 0 : std::stoi(text.substr(e + 1));
  std::string digits = text.substr(0, e).substr(is_negative ? 1 : 0);
  if (const std::size_t point = digits.find('.'); point != std::string::npos) {
    exponent -= static_cast<int>(digits.erase(point, 1).size() - point);
  }
  digits.erase(0, digits.find_first_not_of('0'));
  const std::string sign = is_negative && !digits.empty() ? "-" : "";
  if (exponent >= 0) {
    return digits.empty() ? "0" : sign + digits.append(static_cast<std::size_t>(exponent), '0');
  }
  const auto scale = static_cast<std::size_t>(-exponent);
  if (digits.size() <= scale) digits.insert(0, scale + 1 - digits.size(), '0');
  return sign + digits.insert(digits.size() - scale, 1, '.');
}

std::optional<std::int64_t> whole_number_in(BsonView value) {
  if (is_whole_type(value)) return value.integer();
  if (value.type != BsonType::float64) return std::nullopt;
  const auto real = number_in<double>(value.bytes);
  const bool is_whole = std::abs(real) <= exact_in_double && real == std::trunc(real);
  return is_whole ? std::optional(static_cast<std::int64_t>(real)) : std::nullopt;
}

bool write_integer_cell(std::string& out, BsonView value) {
  const auto whole = whole_number_in(value);
  if (whole) out += fmt::format_int(*whole).c_str();
  return whole.has_value();
}

bool write_real_cell(std::string& out, BsonView value) {
  double real = 0;
  if (value.type == BsonType::float64) {
    real = number_in<double>(value.bytes);
  } else if (is_whole_type(value) && value.integer() >= -exact_in_double &&
             value.integer() <= exact_in_double) {
    real = static_cast<double>(value.integer());
  } else {
    return false;
  }
  if (std::isfinite(real)) {
    canonical::write_float(out, real);
  } else {
    out += std::isnan(real) ? "NaN" : real > 0 ? "Infinity" : "-Infinity";
  }
  return true;
}

bool write_date_cell(std::string& out, BsonView value) {
  if (value.type != BsonType::date) return false;
  constexpr std::int64_t per_day = canonical::microseconds_per_day / 1000;
  const auto milliseconds = number_in<std::int64_t>(value.bytes);
  const std::int64_t rest = (milliseconds % per_day + per_day) % per_day;
  const std::int64_t day = milliseconds / per_day - (milliseconds % per_day < 0 ? 1 : 0);
  // The range of the canonical encoding, from 4714 BC to 294276.
  if (day < -2'440'588 || day > 106'762'939) return false;
  canonical::write_timestamptz(out, {day, rest * 1000});
  return true;
}

std::string hex_of(std::string_view bytes) {
  return absl::BytesToHexString({bytes.data(), bytes.size()});
}

bool write_uuid_cell(std::string& out, BsonView value) {
  const auto bytes = uuid_in(value);
  if (!bytes) return false;
  std::string hex = hex_of(*bytes);
  for (const std::size_t at : {8U, 13U, 18U, 23U}) hex.insert(at, 1, '-');
  out += hex;
  return true;
}

// Appends nothing if it fails.
bool write_in_form(std::string& out, Form form, BsonView value) {
  const auto write_if = [&](bool fits, const auto& text) {
    if (fits) out += text();
    return fits;
  };
  switch (form) {
    case Form::object_id:
      return write_if(value.type == BsonType::object_id, [&] { return hex_of(value.bytes); });
    case Form::string:
      return write_if(value.type == BsonType::string && !is_type_mismatch(Cell(value.text())),
                      [&] { return value.text(); });
    case Form::integer:
      return write_integer_cell(out, value);
    case Form::real:
      return write_real_cell(out, value);
    case Form::decimal:
      return write_if(value.type == BsonType::decimal128, [&] { return plain_decimal(value); }) ||
             write_integer_cell(out, value);
    case Form::boolean:
      return write_if(value.type == BsonType::boolean,
                      [&] { return value.integer() != 0 ? 't' : 'f'; });
    case Form::date:
      return write_date_cell(out, value);
    case Form::uuid:
      return write_uuid_cell(out, value);
    case Form::bytes: {
      const auto bytes = value.binary(generic_subtype);
      if (bytes) canonical::write_bytes(out, *bytes);
      return bytes.has_value();
    }
    case Form::json:
    case Form::json_key:
      write_json(out, value, form == Form::json ? JsonStyle{} : exact_json);
      return true;
    case Form::undecided:
      break;
  }
  return false;
}

}  // namespace

Fields::Fields() { add("_id", Form::undecided); }

Fields::Fields(std::span<const Column> columns) : Fields() {
  for (const Column& column : columns) {
    const std::optional<Form> form = form_of(column);
    if (!form) return;
    if (column.name == "_id") {
      fields_[id_column].form = *form;
    } else {
      add(column.name, *form);
    }
  }
}

void Fields::add(std::string_view name, Form form) {
  if (is_overfull()) return;
  places_.emplace(name, fields_.size());
  fields_.push_back({std::string(name), form});
}

void Fields::note(std::string_view name, BsonView value) {
  const bool is_key = name == "_id";
  const std::optional<Form> form = is_key ? form_of_id(value) : form_of_field(value);
  if (!form) return;
  if (const auto found = places_.find(name); found != places_.end()) {
    Form& known = fields_[found->second].form;
    known = common_form(known, *form, is_key);
  } else {
    add(name, *form);
  }
}

void Fields::note_document(BsonView whole) {
  whole.for_each_field([this](std::string_view name, BsonView value) { note(name, value); });
}

void Fields::adopt(const Fields& others) {
  Form& of_key = fields_[id_column].form;
  if (of_key == Form::undecided) of_key = others.fields_[id_column].form;
  for (const auto& [name, form] : others.fields_) {
    if (!has(name)) add(name, form);
  }
}

void Fields::make_json(const std::function<bool(const std::string&)>& is_chosen) {
  for (auto& [name, form] : fields_) {
    if (is_chosen(name)) form = name == "_id" ? Form::json_key : Form::json;
  }
}

std::vector<Column> Fields::columns() const {
  std::vector<Column> made;
  made.reserve(fields_.size());
  for (const auto& [name, form] : fields_) made.push_back(column_of(name, form, made.size()));
  return made;
}

Fields DiscoveredFields::of(const TableSchema& table) {
  const Lock lock(mutex_);
  Collection& collection = collections_[table.name];
  if (collection.identity != table.revision.identity) collection = {table.revision.identity, {}};
  return collection.fields;
}

void DiscoveredFields::add(const TableName& table, const Fields& fields) {
  const Lock lock(mutex_);
  collections_[table].fields.adopt(fields);
}

std::optional<Form> form_of_field(BsonView value) {
  switch (value.type) {
    case BsonType::null:
      return std::nullopt;
    case BsonType::object_id:
      return Form::object_id;
    case BsonType::string:
      return Form::string;
    case BsonType::int32:
    case BsonType::int64:
      return Form::integer;
    case BsonType::float64:
      return Form::real;
    case BsonType::decimal128:
      return Form::decimal;
    case BsonType::boolean:
      return Form::boolean;
    case BsonType::date:
      return Form::date;
    default:
      return uuid_in(value) ? Form::uuid : value.binary(generic_subtype) ? Form::bytes : Form::json;
  }
}

Form form_of_id(BsonView id) {
  if (whole_number_in(id)) return Form::integer;
  const Form form = form_of_field(id).value_or(Form::json);
  return form == Form::object_id || form == Form::string || form == Form::uuid ? form
                                                                               : Form::json_key;
}

Form common_form(Form one, Form other, bool is_key) {
  const auto [narrow, wide] = std::minmax(one, other);
  if (narrow == wide || narrow == Form::undecided) return wide;
  if (narrow == Form::integer && (wide == Form::real || wide == Form::decimal)) return wide;
  return is_key ? Form::json_key : Form::json;
}

Column column_of(std::string name, Form form, std::size_t place) {
  const auto& [tag, kind] = form_types.at(static_cast<std::size_t>(form));
  Type type{.kind = kind, .system = std::string(system_name), .native = std::string(tag)};
  if (form == Form::object_id) type.length = 24;
  if (form == Form::date) type.scale = 3;
  return {.id = static_cast<int>(place) + 1,
          .name = std::move(name),
          .type = std::move(type),
          .nullable = place != id_column,
          .type_tag = std::string(tag),
          .inferred = true};
}

std::optional<Form> form_of(const Column& column) {
  const auto* found = std::ranges::find(form_types, column.type_tag, &FormType::tag);
  if (found == form_types.end()) return std::nullopt;
  return static_cast<Form>(found - form_types.begin());
}

void write_cell(std::string& out, Form form, BsonView value) {
  if (!write_in_form(out, form, value)) write_json(out += type_mismatch_mark, value, exact_json);
}

Bson id_of(Form form, Cell cell) {
  std::string text(cell.value());
  if (is_type_mismatch(cell)) return read_json(cell.value().substr(1));
  switch (form) {
    case Form::object_id:
      return {BsonType::object_id, absl::HexStringToBytes(text)};
    case Form::string:
      return text;
    case Form::integer:
      return canonical::read_number<std::int64_t>(text).value_or(0);
    case Form::uuid:
      std::erase(text, '-');
      return binary(uuid_subtype, absl::HexStringToBytes(text));
    default:
      return read_json(text);
  }
}

}  // namespace rowtide::mongodb
