#include "connectors/postgres/debezium/event_format.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <limits>
#include <ranges>
#include <utility>

#include "connectors/postgres/source/position.h"
#include "formats/debezium/java.h"
#include "formats/debezium/source_format.h"

namespace rowtide::debezium {
namespace {

constexpr int unlimited = std::numeric_limits<int>::max();

// A column's type with its arrays and domains taken off.
struct BaseType {
  std::string name;  // As in pg_type.
  std::optional<int> length;
  const UserType* enumeration = nullptr;
  bool is_array = false;
};

// A type's words in SQL, its name in pg_type, and the length that the JDBC driver gives it.
struct BuiltIn {
  std::string_view words;
  std::string_view name;
  int length = unlimited;
};

constexpr auto built_ins = std::to_array<BuiltIn>({
    {"boolean", "bool", 1},
    {"smallint", "int2", 5},
    {"integer", "int4", 10},
    {"bigint", "int8", 19},
    {"oid", "oid", 10},
    {"real", "float4", 8},
    {"double precision", "float8", 17},
    {"numeric", "numeric", 131'089},
    {"character varying", "varchar"},
    {"character", "bpchar"},
    {"\"char\"", "char", 1},
    {"bit varying", "varbit"},
    {"date", "date", 13},
    {"time without time zone", "time", 15},
    {"time with time zone", "timetz", 21},
    {"timestamp without time zone", "timestamp", 29},
    {"timestamp with time zone", "timestamptz", 35},
    {"interval", "interval", 49},
});

bool is_one_of(std::string_view name, std::initializer_list<std::string_view> names) {
  return std::ranges::find(names, name) != names.end();
}

BaseType base_of(const Type& type) {
  BaseType base;
  std::string sql = type.native;
  const auto leave_array = [&] {
    for (; sql.ends_with("[]"); base.is_array = true) sql.resize(sql.size() - 2);
  };
  leave_array();
  for (const UserType& layer : type.user_types | std::views::reverse) {
    if (layer.form != UserType::Form::domain) {
      if (layer.form == UserType::Form::enumeration) base.enumeration = &layer;
      // Only an extension's type can be one that Debezium knows by its name.
      base.name = layer.form == UserType::Form::extension || base.enumeration != nullptr
                      ? layer.name.name
                      : to_string(layer.name) + '?';
      return base;
    }
    sql = layer.parts.front();
    leave_array();
  }
  const Spelling spelling(sql);
  base.name = spelling.words.starts_with("interval") ? "interval" : spelling.words;
  base.length = spelling.first_number;
  return base;
}

// Writes the bits little-endian, in as few bytes as hold the highest bit that is set.
void write_bit_string(std::string& out, std::string_view value) {
  value.remove_prefix(std::min(value.find('1'), value.size()));
  std::string bytes((value.size() + 7) / 8, '\0');
  for (std::size_t bit = 0; bit < value.size(); ++bit) {
    if (value[value.size() - 1 - bit] != '1') continue;
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] | 1 << bit % 8);
  }
  write_base64(out, bytes);
}

Codec bit_string_codec(int length) {
  if (length == 1) return boolean_codec();
  Schema schema = named_schema("bytes", "io.debezium.data.Bits");
  schema.parameters = {{"length", std::to_string(length)}};
  return {schema, write_bit_string, "0"};
}

// For values such as -$1,234.56.
Codec money_codec(const Modes& modes) {
  Codec codec = decimal_codec(std::nullopt, 2, modes);
  codec.write = [write = codec.write](std::string& out, std::string_view value) {
    std::string number(value);
    std::erase_if(number, [](char c) { return c == '$' || c == ','; });
    write(out, number);
  };
  return codec;
}

// Writes "a"=>"1", "b"=>NULL as a JSON object.
void write_hstore(std::string& out, std::string_view value) {
  out += '{';
  for (std::size_t at = 0; at < value.size(); ++at) {
    if (value[at] == '"') {
      std::string text;
      for (++at; at + 1 < value.size() && value[at] != '"'; ++at) {
        text += value[value[at] == '\\' ? ++at : at];
      }
      write_string(out, text);
    } else if (value[at] == '>') {
      out += ':';
    } else if (value[at] == ',') {
      out += ',';
    } else if (value[at] == 'N') {
      out += "null";
    }
  }
  out += '}';
}

Codec hstore_codec(const Modes& modes) {
  const std::string placeholder = json_string(modes.unavailable);
  const std::string unavailable = '{' + placeholder + ':' + placeholder + '}';
  if (modes.hstore_as_map) {
    return {.schema = {"map", {{"string"}, optional_field("", {"string"})}},
            .write = write_hstore,
            .unavailable = unavailable};
  }
  const auto write = [](std::string& out, std::string_view value) {
    std::string json;
    write_hstore(json, value);
    write_string(out, json);
  };
  return {.schema = named_schema("string", "io.debezium.data.Json"),
          .write = write,
          .unavailable = json_string(unavailable)};
}

std::optional<Codec> other_codec(const BaseType& base, const Modes& modes) {
  const std::string& name = base.name;
  if (is_one_of(name, {"inet", "cidr", "macaddr", "macaddr8", "int4range", "int8range", "numrange",
                       "tsrange", "tstzrange", "daterange", "char", "isbn"})) {
    return string_codec(modes);
  }
  if (name == "oid") return integer_codec({"int64"});
  if (name == "timetz") return zoned_time_codec();
  if (name == "hstore") return hstore_codec(modes);
  if (name == "ltree") return string_codec(modes, "io.debezium.data.Ltree");
  if (name == "tsvector") return string_codec(modes, "io.debezium.data.Tsvector");
  if (name == "geometry") return postgis_codec("Geometry");
  if (name == "geography") return postgis_codec("Geography");
  if (base.is_array) return std::nullopt;
  if (name == "bit" || name == "varbit") return bit_string_codec(base.length.value_or(unlimited));
  if (name == "interval") return interval_codec(modes);
  if (name == "money") return money_codec(modes);
  if (name == "point") return point_codec();
  if (name == "xml") return string_codec(modes, "io.debezium.data.Xml");
  if (name == "vector") return vector_codec(double_codec(), "io.debezium.data.DoubleVector");
  if (name == "halfvec") return vector_codec(float_codec(), "io.debezium.data.FloatVector");
  if (name == "sparsevec") return sparse_vector_codec();
  return std::nullopt;
}

std::optional<Codec> codec_of(Type type, const BaseType& base, const Modes& modes) {
  if (base.is_array != type.array) return std::nullopt;
  type.array = false;
  std::optional<Codec> codec =
      type.kind == Kind::other ? other_codec(base, modes) : kind_codec(type, modes);
  if (base.enumeration != nullptr) {
    codec = string_codec(modes, "io.debezium.data.Enum");
    codec->schema.parameters = {{"allowed", absl::StrJoin(base.enumeration->parts, ",")}};
  }
  if (!codec || !base.is_array) return codec;

  codec = array_codec(std::move(*codec));
  if (type.kind == Kind::int32 || type.kind == Kind::int64) {
    const std::vector<int> bytes(modes.unavailable.begin(), modes.unavailable.end());
    codec->unavailable = '[' + absl::StrJoin(bytes, ",") + ']';
  }
  return codec;
}

// Where a function computes the default, Debezium puts the type's zero in the schema.
std::optional<std::string> default_of(const Column& column, const BaseType& base,
                                      const std::optional<Codec>& codec) {
  if (!codec || base.is_array) return std::nullopt;
  if (base.enumeration != nullptr) return column.default_value;
  if (!is_one_of(base.name,
                 {"bit",    "varbit", "bool", "bpchar", "varchar",   "text",        "numeric",
                  "float4", "float8", "int2", "int4",   "int8",      "json",        "jsonb",
                  "xml",    "uuid",   "date", "time",   "timestamp", "timestamptz", "interval"})) {
    return std::nullopt;
  }
  if (!column.computes_default) return column.default_value;
  return column.type.kind == Kind::json ? "{}" : codec->zero;
}

SourceType column_type(const Column& column, const Modes& modes) {
  const Type& type = column.type;
  BaseType base = base_of(type);
  const auto* built_in = std::ranges::find(built_ins, base.name, &BuiltIn::words);
  if (built_in != built_ins.end()) base.name = built_in->name;

  SourceType found{.codec = codec_of(type, base, modes),
                   .name = (base.is_array ? "_" : "") + absl::AsciiStrToUpper(base.name),
                   .length = built_in == built_ins.end() ? unlimited : built_in->length,
                   .scale = type.scale.value_or(0)};
  if (built_in != built_ins.end() && base.name.starts_with("time")) {
    const int scale = std::clamp(base.length.value_or(6), 0, 6);
    found.scale = scale;
    *found.length -= scale == 0 ? 7 : 6 - scale;
  } else if (base.name == "interval") {
    found.scale = base.length.value_or(6);
  } else if (type.kind == Kind::float32 || type.kind == Kind::float64) {
    found.scale = found.length;
  } else if (base.length) {
    found.length = base.length;
  }
  if (!type.user_types.empty() && type.user_types.back().form == UserType::Form::domain) {
    found.name = absl::AsciiStrToUpper(type.user_types.back().name.name);
  } else {
    found.default_value = default_of(column, base, found.codec);
  }
  return found;
}

// `bytes` are an LSN as eight big-endian bytes, or empty for null.
void write_lsn(std::string& out, std::string_view bytes, std::string_view quote = {}) {
  if (bytes.empty()) {
    out += "null";
    return;
  }
  std::uint64_t lsn = 0;
  for (const char byte : bytes) lsn = lsn << 8 | static_cast<unsigned char>(byte);
  write_integer(out += quote, static_cast<std::int64_t>(lsn));
  out += quote;
}

class PostgresMetadata final : public Metadata {
 public:
  PostgresMetadata(const Origin& origin, const TableName& table)
      : Metadata(
            origin,
            {.source = named_schema("struct", "io.debezium.connector.postgresql.Source"),
             .database = origin.database,
             .marks_table_bounds = true,
             .source_fields = {number_item("ts_us"), number_item("ts_ns"),
                               text_item("schema", table.schema), text_item("table", table.name),
                               number_item("txId"), number_item("lsn"), number_item("xmin"),
                               Item{optional_field("origin", {"string"})},
                               number_item("origin_lsn")},
             .envelope_fields = {transaction_item(), text_item("op"), number_item("ts_ms"),
                                 number_item("ts_us"), number_item("ts_ns")},
             .envelope_version = 2}) {}

 private:
  void set_own_fields(const Event& event, std::int64_t now) override {
    constexpr std::string_view inner_quote = R"(\")";
    const std::int64_t committed = event.transaction.committed_at.time_since_epoch().count();
    write_integer(cleared(committed_us_), committed);
    write_integer(cleared(committed_ns_), committed * 1000);
    write_integer(cleared(now_us_), now / 1000);
    write_integer(cleared(now_ns_), now);
    write_integer(cleared(transaction_), static_cast<std::int64_t>(event.transaction.id));
    write_lsn(cleared(lsn_), event.place);
    write_lsn(cleared(sequence_) += "\"[", event.transaction.detail, inner_quote);
    write_lsn(sequence_ += ',', event.place, inner_quote);
    sequence_ += "]\"";
  }

  std::string& committed_us_ = json_of("source.ts_us");
  std::string& committed_ns_ = json_of("source.ts_ns");
  std::string& now_us_ = json_of("ts_us");
  std::string& now_ns_ = json_of("ts_ns");
  std::string& transaction_ = json_of("txId");
  std::string& lsn_ = json_of("lsn");
  std::string& sequence_ = json_of("sequence");
};

std::unique_ptr<Metadata> make_metadata(const Origin& origin, const TableName& table) {
  return std::make_unique<PostgresMetadata>(origin, table);
}

}  // namespace
}  // namespace rowtide::debezium

namespace rowtide::postgres {

const debezium::SourceFormat& event_format() {
  static const debezium::SourceFormat format{.connector = "postgresql",
                                             .make_metadata = debezium::make_metadata,
                                             .column_type = debezium::column_type};
  return format;
}

std::map<std::string, std::string> offset_at(const Endpoint& /*endpoint*/,
                                             const Position& position) {
  return {{"lsn", std::to_string(decode(position).lsn)}};
}

}  // namespace rowtide::postgres
