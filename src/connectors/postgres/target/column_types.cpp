#include "connectors/postgres/target/column_types.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/target/schema_objects.h"
#include "sdk/table_mapping.h"

namespace rowtide::postgres {
namespace {

constexpr int longest_varchar = 10'485'760;
constexpr int most_digits = 1000;
constexpr int finest_time = 6;

// Each of these functions names a type, and records that type's limits in `holds`.

std::string text_type(const Type& source, Type& holds) {
  if (!source.length || *source.length < 1 || *source.length > longest_varchar) return "text";
  holds.length = source.length;
  holds.padded = source.padded;
  return fmt::format("character{}({})", source.padded ? "" : " varying", *source.length);
}

std::string decimal_type(const Type& source, Type& holds) {
  const int scale = source.scale.value_or(0);
  if (!source.precision || *source.precision > most_digits || scale < 0 ||
      scale > *source.precision) {
    return "numeric";
  }
  holds.precision = source.precision;
  holds.scale = scale;
  return fmt::format("numeric({},{})", *source.precision, scale);
}

std::string time_type(const Type& source, Type& holds) {
  const int scale = std::min(source.scale.value_or(finest_time), finest_time);
  holds.scale = scale;
  return fmt::format("{}{} {} time zone", source.kind == Kind::time ? "time" : "timestamp",
                     scale < finest_time ? fmt::format("({})", scale) : "",
                     source.kind == Kind::timestamptz ? "with" : "without");
}

std::string element_type(const Type& source, Type& holds) {
  switch (source.kind) {
    case Kind::int16:
      return "smallint";
    case Kind::int32:
      return "integer";
    case Kind::int64:
      return "bigint";
    case Kind::float32:
      return "real";
    case Kind::float64:
      return "double precision";
    case Kind::decimal:
      return decimal_type(source, holds);
    case Kind::text:
      return text_type(source, holds);
    case Kind::bytes:
      return "bytea";
    case Kind::time:
    case Kind::timestamp:
    case Kind::timestamptz:
      return time_type(source, holds);
    case Kind::boolean:
    case Kind::date:
    case Kind::uuid:
    case Kind::json:
      return std::string(to_string(source.kind));
    case Kind::other:
      holds.kind = Kind::text;
      return "text";
  }
  std::unreachable();
}

TargetType exactly(Type type) {
  std::string name = type.native;
  return {.name = std::move(name), .holds = std::move(type)};
}

std::vector<TargetTable::Column> columns_of(const Relation& relation, const TypeCatalog& types) {
  std::vector<TargetTable::Column> columns;
  columns.reserve(relation.attributes.size());
  for (const Attribute& attribute : relation.attributes) {
    columns.push_back({.name = attribute.name,
                       .type = exactly(types.describe(attribute.type)),
                       .nullable = !attribute.not_null,
                       .has_default = attribute.has_default || attribute.identity != '\0',
                       .computed = attribute.generated != '\0'});
  }
  return columns;
}

Error unknown_type(const std::string& name, std::string cause) {
  return Error({.code = "postgres.unknown_type",
                .summary = fmt::format("{} is not a column type on the target.", name),
                .cause = std::move(cause),
                .fix = "Name a PostgreSQL type, such as text, bigint or numeric(12,2)."});
}

// A name that to_regtype() has accepted is only a type, so it is safe to put in a query.
std::optional<TypeRef> find_type(Connection& connection, const std::string& name, Stop stop) {
  connection.run("BEGIN READ ONLY; SET LOCAL search_path = pg_catalog, public", stop);
  const Result found = connection.query(
      "SELECT oid, typtype = 'd' FROM pg_type WHERE oid = to_regtype($1::text) AND typtype <> 'p'",
      {name}, stop);
  std::optional<TypeRef> type;
  if (!found.empty()) {
    type = {.oid = found.front().oid(0)};
    // For a domain, this would give the modifier of its base type.
    if (!found.front().flag(1)) {
      type->modifier = PQfmod(connection.query("SELECT NULL::" + name, Row(), stop).get(), 0);
    }
  }
  connection.run("COMMIT", stop);
  return type;
}

}  // namespace

TargetType type_by_kind(const Type& source) {
  Type holds{.kind = source.kind, .array = source.array, .system = std::string(system_name)};
  holds.native = element_type(source, holds) + (source.array ? "[]" : "");
  return exactly(std::move(holds));
}

TargetType propose_column_type(ConnectionPool& pool, const Type& source, Stop stop) {
  if (source.system != system_name || source.native.empty()) return type_by_kind(source);
  for (const UserType& needed : source.user_types) {
    if (needed.form != UserType::Form::extension) continue;
    if (type_exists(*pool.lease(stop), needed.name, stop)) continue;
    TargetType text = type_by_kind({.kind = Kind::text, .array = source.array});
    text.caveat = Problem{
        .code = "postgres.type_missing",
        .summary = fmt::format("Values of {} are stored as text.", source.native),
        .cause = fmt::format("The target has no type {}.", to_string(needed.name)),
        .fix = fmt::format("To keep the type, install {} in the target's schema {} first.",
                           needed.parts.empty() ? "it" : "the extension " + needed.parts.front(),
                           needed.name.schema)};
    return text;
  }
  return exactly(source);
}

TargetType resolve_column_type(Connection& connection, const std::string& name, const Type& source,
                               Stop stop) {
  std::optional<TypeRef> type;
  try {
    type = find_type(connection, name, stop);
  } catch (const ServerError& error) {
    if (error.problem().retry == Retry::with_backoff) throw;
    throw unknown_type(name, error.problem().cause);
  }
  if (!type) throw unknown_type(name, "The target has no type of that name.");
  TargetType resolved = exactly(TypeCatalog(connection, {&*type, 1}, stop).describe(*type));
  if (resolved.name.starts_with("jsonb") && !source.native.starts_with("jsonb")) {
    resolved.caveat = Problem{.code = "postgres.jsonb",
                              .summary = "jsonb does not keep the text of a JSON value.",
                              .cause = "It drops spacing, the order of keys, and repeated keys.",
                              .fix = "Use json to keep the text."};
  }
  return resolved;
}

TargetTable describe_target_table(const FactReader::Facts& facts) {
  const Relation& relation = facts->relation;
  TargetTable table{.identity = relation.identity,
                    .columns = columns_of(relation, *facts->types),
                    .signature = signature_in(facts->comment),
                    .server = facts->server,
                    .reading = facts};
  for (const Leaf& leaf : relation.leaves) {
    if (relation.has_children() && leaf.oid != relation.oid) table.children.push_back(leaf.name);
  }
  return table;
}

}  // namespace rowtide::postgres
