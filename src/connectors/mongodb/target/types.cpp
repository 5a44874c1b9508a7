#include "connectors/mongodb/target/types.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <vector>

namespace rowtide::mongodb {
namespace {

constexpr int decimal128_digits = 34;
constexpr int date_scale = 3;

struct TypeName {
  const char* name;
  BsonType type;
  Kind holds = Kind::text;
};

// The first name listed for a type is the server's own, and the later ones are aliases.
constexpr auto type_names = std::to_array<TypeName>({
    {"int", BsonType::int32, Kind::int32},
    {"long", BsonType::int64, Kind::int64},
    {"double", BsonType::float64, Kind::float64},
    {"decimal", BsonType::decimal128, Kind::decimal},
    {"bool", BsonType::boolean, Kind::boolean},
    {"binData", BsonType::binary, Kind::bytes},
    {"date", BsonType::date},
    {"string", BsonType::string},
    {"object", BsonType::document, Kind::json},
    {"array", BsonType::array},
    {"int32", BsonType::int32},
    {"int64", BsonType::int64},
    {"decimal128", BsonType::decimal128},
    {"boolean", BsonType::boolean},
    {"binary", BsonType::binary},
    {"document", BsonType::document},
});

std::string name_of(BsonType type) {
  return std::ranges::find(type_names, type, &TypeName::type)->name;
}

BsonType type_called(const std::string& name) {
  const auto* found = std::ranges::find_if(type_names, [&](const TypeName& known) {
    return absl::EqualsIgnoreCase(known.name, absl::StripAsciiWhitespace(name));
  });
  return found == type_names.end() ? BsonType::missing : found->type;
}

BsonType natural_type(Kind kind) {
  switch (kind) {
    case Kind::boolean:
      return BsonType::boolean;
    case Kind::int16:
    case Kind::int32:
      return BsonType::int32;
    case Kind::int64:
      return BsonType::int64;
    case Kind::float32:
    case Kind::float64:
      return BsonType::float64;
    case Kind::decimal:
      return BsonType::decimal128;
    case Kind::bytes:
      return BsonType::binary;
    case Kind::date:
    case Kind::timestamp:
    case Kind::timestamptz:
      return BsonType::date;
    case Kind::json:
      return BsonType::document;
    default:
      return BsonType::string;
  }
}

Type values_of(BsonType type, Kind source) {
  if (type != BsonType::date)
    return {.kind = std::ranges::find(type_names, type, &TypeName::type)->holds};
  if (source == Kind::date) return {.kind = source};
  const bool has_no_zone = source == Kind::time || source == Kind::timestamp;
  return {.kind = has_no_zone ? source : Kind::timestamptz, .scale = date_scale};
}

TargetType scalar_type(BsonType type, Kind source) {
  return {.name = name_of(type), .holds = values_of(type, source)};
}

// The name has the elements' type, so that it changes whenever the stored form does.
TargetType array_type(Kind source) {
  TargetType type = scalar_type(natural_type(source), source);
  type.name = fmt::format("array<{}>", type.name);
  type.holds.array = true;
  return type;
}

// Describes the values of `source` that its natural BSON type cannot hold.
std::vector<std::string> inexact_values_of(const Type& source) {
  std::vector<std::string> inexact;
  const BsonType type = natural_type(source.kind);
  if (type == BsonType::decimal128 &&
      source.precision.value_or(decimal128_digits + 1) > decimal128_digits) {
    inexact.emplace_back("numbers of more than 34 digits");
  }
  if (type == BsonType::date) inexact.emplace_back("dates outside the years 1 to 9999");
  if (type == BsonType::document) {
    inexact.emplace_back("JSON that is a bare string or null, or that BSON cannot hold exactly");
  }
  if (source.array) inexact.emplace_back("arrays that are not numbered from 1");
  return inexact;
}

}  // namespace

TargetType proposed_type(const Type& source) {
  TargetType type =
      source.array ? array_type(source.kind) : scalar_type(natural_type(source.kind), source.kind);
  const std::vector<std::string> inexact = inexact_values_of(source);
  if (inexact.empty()) return type;
  type.caveat = Problem{
      .code = "mongodb.stored_as_text",
      .summary = fmt::format("Stored as their text: {}.", absl::StrJoin(inexact, "; ")),
      .cause = fmt::format("MongoDB's {} has no exact form for them.", type.name),
      .fix = fmt::format("Nothing is lost. To have one type in the field, set `type: string`, or "
                         "set `type: {}` to refuse such rows.",
                         type.name)};
  return type;
}

TargetType named_type(const std::string& name, const Type& source) {
  const BsonType type = type_called(name);
  TargetType as_array = array_type(source.kind);
  if (type == BsonType::array || absl::EqualsIgnoreCase(name, as_array.name)) return as_array;
  if (type != BsonType::missing) return scalar_type(type, source.kind);
  throw Error({.code = "mongodb.bad_type",
               .summary = fmt::format("\"{}\" is not a MongoDB type that Rowtide writes.", name),
               .fix = "Use int, long, double, decimal, bool, binData, date, string, object or "
                      "array."});
}

// Only proposed_type() adds a caveat, and only to a type that falls back to text.
FieldType field_type(const TargetType& type) {
  return {.stored = type.holds.array ? natural_type(type.holds.kind) : type_called(type.name),
          .is_array = type.holds.array,
          .falls_back_to_text = type.caveat.has_value()};
}

}  // namespace rowtide::mongodb
