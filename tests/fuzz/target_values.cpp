// Every target takes any value of any type: it gives a well-formed encoding, or a refusal.

#include <bson/bson.h>
#include <nlohmann/json.hpp>

#include <array>
#include <optional>
#include <string>

#include "base/utf8.h"
#include "clients/mysql/field.h"
#include "clients/mysql/target/ddl.h"
#include "config/document.h"
#include "connectors/cassandra/values.h"
#include "connectors/mongodb/target/values.h"
#include "connectors/postgres/debezium/event_format.h"
#include "connectors/redshift/field.h"
#include "formats/debezium/source_format.h"
#include "fuzzing.h"
#include "mapping/convert.h"

namespace rowtide {
namespace {

struct Value {
  Type type;
  std::string text;  // Canonical.
};

// As the mapping hands it to a writer whose column holds `to`.
std::optional<Value> converted(const Value& value, const Type& to) {
  const std::optional<Conversion> conversion = plan_conversion(value.type, to);
  if (!conversion) return std::nullopt;
  ConversionBuffers buffers;
  const Converted result = convert(value.text, *conversion, IfUnfit::clamp, buffers);
  if (!result.usable()) return std::nullopt;
  return Value{conversion->result, std::string(result.value)};
}

void to_cassandra(const Value& source, const std::string& named) {
  using namespace cassandra;
  const CqlType type = parse_type(named).value_or(proposed_type(source.type, false));
  require(parse_type(to_string(type)) == type);
  value_text(type, source.text);
  const auto value = converted(source, target_type(type).holds);
  if (std::string bytes; value && !append_value(bytes, type, value->text)) value_text(type, bytes);
}

void to_mongodb(const Value& source, const std::string& named) {
  using namespace mongodb;
  TargetType type = proposed_type(source.type);
  accepts([&] { type = named_type(named, source.type); });
  const auto value = converted(source, type.holds);
  if (!value) return;
  std::string bytes;
  const auto stored = ValueEncoder(true).append(bytes, field_type(type), Cell(value->text));
  require(stored || bytes.empty());
  if (!stored) return;
  const Bson wrapper = document({{"v", Bson(*stored, bytes)}});
  const std::string_view whole = wrapper.view().bytes;
  bson_t parsed;
  require(
      bson_init_static(&parsed, reinterpret_cast<const std::uint8_t*>(whole.data()), whole.size()));
  require(bson_validate(&parsed, BSON_VALIDATE_NONE, nullptr));
}

// What `verify` compares must not change when it goes through a target.
void require_stable_form(const auto& field, const Value& value) {
  std::array<std::string, 3> scratch;
  const auto encoded = field.encode(value.text, scratch[0]);
  if (!encoded.refusal.empty()) return;
  const std::string_view stored = field.stored_form(encoded.value, scratch[1]);
  require(field.stored_form(stored, scratch[2]) == stored);
}

void to_mysql(const Value& source, const std::string& named) {
  using namespace mysql;
  ColumnType type = parse_type(named);
  if (type.form == ColumnType::Form::other) type = type_for(source.type);
  require(parse_type(type.name).name == type.name);
  if (const auto value = converted(source, type.holds)) {
    require_stable_form(Field(value->type, plain_column("c", type), {.earliest_year = "1000"}),
                        *value);
  }
}

void to_redshift(const Value& source, const std::string& named) {
  using namespace redshift;
  ColumnType type = parse_type(named);
  if (type.kind == Kind::other) type = type_for(source.type);
  require(parse_type(type.name).name == type.name);
  const TargetType column = target_type(type, false);
  const auto value = converted(source, column.holds);
  if (!value) return;
  const Field field({"c", value->type, column});
  std::string scratch;
  // Bytes are sent as bare hex, so their stored form is no value to send.
  if (type.kind == Kind::bytes) {
    field.encode(value->text, scratch);
  } else {
    require_stable_form(field, *value);
  }
}

void to_debezium(const Value& source, const std::string& named, std::uint8_t knob) {
  using namespace debezium;
  const Modes modes{.decimal = static_cast<Modes::Decimal>(knob % 3),
                    .numeric_decimals = knob >= 128,
                    .binary = static_cast<Modes::Binary>(knob % 4),
                    .time = static_cast<Modes::Time>(knob / 12 % 3),
                    .interval_as_string = knob % 5 == 0};
  Column column{.type = source.type};
  column.type.native = named + (source.type.array ? "[]" : "");
  // Only the server knows which texts are values of a type that has no kind.
  const bool is_checked = source.type.kind != Kind::other;
  const std::optional<Codec> codec = postgres::event_format().column_type(column, modes).codec;
  std::string json;
  if (codec && accepts<Unfit>([&] { codec->write(json, source.text); })) {
    require(!is_checked || nlohmann::json::accept(json));
  }
}

}  // namespace

// A kind's name, with [] for an array; a type in some target's words; and a literal.
void fuzz(Input& input) {
  std::string_view kind_name = input.until('|');
  const bool is_array = kind_name.ends_with("[]");
  const std::optional<Kind> kind = kind_named(kind_name.substr(0, kind_name.find('[')));
  const std::string named(input.until('|'));
  const std::uint8_t knob = input.byte();
  const Value typed{{.array = is_array}, std::string(input.rest())};
  if (!kind || !is_utf8(named) || !is_utf8(typed.text)) return;
  if (kind == Kind::json && (is_array || !nlohmann::json::accept(typed.text))) return;

  const Type type{.kind = *kind, .array = is_array};
  std::optional<Value> source = converted(typed, type);
  if (!source) return;
  source->type = type;
  to_cassandra(*source, named);
  to_mongodb(*source, named);
  to_mysql(*source, named);
  to_redshift(*source, named);
  to_debezium(*source, named, knob);
}

}  // namespace rowtide
