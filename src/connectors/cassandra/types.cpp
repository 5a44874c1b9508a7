#include "connectors/cassandra/types.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace rowtide::cassandra {
namespace {

struct ScalarInfo {
  Scalar scalar;
  std::string_view name;
  Kind kind;
  std::string_view lacks;  // Describes the values of `kind` that it cannot hold.
};

// The first entry for a kind is the type that is proposed for that kind.
constexpr auto scalars = std::to_array<ScalarInfo>({
    {Scalar::boolean, "boolean", Kind::boolean},
    {Scalar::smallint, "smallint", Kind::int16},
    {Scalar::tinyint, "tinyint", Kind::int16, "a number outside -128 to 127"},
    {Scalar::int32, "int", Kind::int32},
    {Scalar::bigint, "bigint", Kind::int64},
    {Scalar::float32, "float", Kind::float32},
    {Scalar::float64, "double", Kind::float64},
    {Scalar::decimal, "decimal", Kind::decimal},
    {Scalar::varint, "varint", Kind::decimal},
    {Scalar::text, "text", Kind::text},
    {Scalar::text, "varchar", Kind::text},
    {Scalar::ascii, "ascii", Kind::text, "a character outside ASCII"},
    {Scalar::blob, "blob", Kind::bytes},
    {Scalar::uuid, "uuid", Kind::uuid},
    {Scalar::timeuuid, "timeuuid", Kind::uuid, "a UUID of any version but 1"},
    {Scalar::date, "date", Kind::date},
    {Scalar::time, "time", Kind::time},
    {Scalar::timestamp, "timestamp", Kind::timestamptz},
    {Scalar::inet, "inet", Kind::other, "anything but an IP address with no mask"},
    {Scalar::duration, "duration", Kind::other, "anything but an interval of one sign"},
});

const ScalarInfo& info_of(Scalar scalar) {
  return *std::ranges::find(scalars, scalar, &ScalarInfo::scalar);
}

// Turns wrapper<inner> into inner.
bool unwrap(std::string_view& name, std::string_view opening) {
  if (!name.starts_with(opening) || !name.ends_with('>')) return false;
  name = name.substr(opening.size(), name.size() - opening.size() - 1);
  return true;
}

Shared<Problem> caveat_of(CqlType type) {
  const ScalarInfo& info = info_of(type.scalar);
  if (type.form == CqlType::Form::list) {
    return Problem{.code = "cassandra.empty_list",
                   .summary = "An empty array becomes NULL, and every write leaves a tombstone.",
                   .cause = "The list is not frozen.",
                   .fix = fmt::format("If that matters, use frozen<list<{}>>.", info.name)};
  }
  if (info.lacks.empty()) return std::nullopt;
  return Problem{.code = "cassandra.narrower_type",
                 .summary = fmt::format("As {}, a row with {} is refused.", info.name, info.lacks),
                 .fix = "If there can be such rows, use the type that Rowtide proposes."};
}

}  // namespace

std::optional<CqlType> parse_type(std::string_view name) {
  std::string plain = absl::AsciiStrToLower(std::string(name));
  std::erase(plain, ' ');
  std::string_view inner = plain;
  const bool is_frozen = unwrap(inner, "frozen<");
  const bool is_list = unwrap(inner, "list<");
  const auto* found = std::ranges::find(scalars, inner, &ScalarInfo::name);
  if (found == scalars.end() || (is_frozen && !is_list)) return std::nullopt;
  using enum CqlType::Form;
  return CqlType{found->scalar, is_frozen ? frozen_list : is_list ? list : single};
}

std::string to_string(CqlType type) {
  std::string name(info_of(type.scalar).name);
  if (type.form != CqlType::Form::single) name = fmt::format("list<{}>", name);
  return type.form == CqlType::Form::frozen_list ? fmt::format("frozen<{}>", name) : name;
}

TargetType target_type(CqlType type) {
  Type holds{.kind = info_of(type.scalar).kind, .array = type.form != CqlType::Form::single};
  if (type.scalar == Scalar::varint) holds.scale = 0;
  if (type.scalar == Scalar::timestamp) holds.scale = 3;
  return {to_string(type), std::move(holds), caveat_of(type)};
}

TargetType described_type(const std::string& name) {
  if (const std::optional<CqlType> type = parse_type(name)) return target_type(*type);
  return {name, {.kind = Kind::other, .native = name}};
}

CqlType proposed_type(const Type& source, bool is_before_2_2) {
  Kind kind = source.kind;
  if (kind == Kind::json || kind == Kind::other) kind = Kind::text;
  if (kind == Kind::timestamp) kind = Kind::timestamptz;
  if (is_before_2_2 && kind == Kind::int16) kind = Kind::int32;
  if (is_before_2_2 && (kind == Kind::date || kind == Kind::time)) kind = Kind::text;
  return {std::ranges::find(scalars, kind, &ScalarInfo::kind)->scalar,
          source.array ? CqlType::Form::frozen_list : CqlType::Form::single};
}

}  // namespace rowtide::cassandra
