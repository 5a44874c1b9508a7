#include "connectors/postgres/types.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "base/mutex.h"
#include "clients/pg/text_array.h"
#include "connectors/postgres/dialect.h"

namespace rowtide::postgres {
namespace {

// What the type t with the modifier w.modifier is made of: other types, definitions, or both.
constexpr std::string_view parts_query = R"(
  SELECT 0::float4 AS place, e.oid AS type, w.modifier, NULL::text AS definition,
    NULL::text AS version
  FROM pg_type e WHERE e.oid = t.typelem AND e.typarray = t.oid
  UNION ALL
  SELECT 0, t.typbasetype, t.typtypmod, format_type(t.typbasetype, t.typtypmod), NULL
  WHERE t.typtype = 'd'
  UNION ALL
  SELECT enumsortorder, NULL, NULL, enumlabel, xmin::text FROM pg_enum WHERE enumtypid = t.oid
  UNION ALL
  SELECT attnum, atttypid, atttypmod, format('%I %s', attname, format_type(atttypid, atttypmod)),
    NULL
  FROM pg_attribute WHERE attrelid = t.typrelid AND attnum > 0 AND NOT attisdropped
  UNION ALL
  SELECT 0, rngsubtype, -1, concat_ws(', ', 'SUBTYPE = ' || format_type(rngsubtype, -1),
      'MULTIRANGE_TYPE_NAME = ' || format_type(rngmultitypid, -1),
      'COLLATION = ' || nullif(nullif(rngcollation, 0), 100)::regcollation::text), NULL
  FROM pg_range WHERE rngtypid = t.oid
  UNION ALL
  SELECT 0, rngtypid, -1, NULL, NULL FROM pg_range WHERE rngmultitypid = t.oid)";

constexpr std::string_view types_query = R"(
  WITH RECURSIVE wanted(type, modifier) AS (
    SELECT split_part(tag, ':', 1)::oid, split_part(tag, ':', 2)::int4 FROM unnest($1::text[]) tag
    UNION
    SELECT p.type, p.modifier FROM wanted w JOIN pg_type t ON t.oid = w.type, LATERAL ({0}) p
    WHERE p.type IS NOT NULL)
  SELECT w.type, w.modifier, n.nspname, t.typname, format_type(t.oid, w.modifier),
    format_type(t.oid, -1),
    CASE WHEN t.typtype = 'b' AND p.type IS NOT NULL THEN 'a' ELSE t.typtype END,
    t.typdelim,
    (SELECT x.extname FROM pg_depend d JOIN pg_extension x ON x.oid = d.refobjid
     WHERE d.classid = 'pg_type'::regclass AND d.objid = t.oid AND d.deptype = 'e'),
    p.type, p.modifier, p.definition, p.version
  FROM wanted w JOIN pg_type t ON t.oid = w.type JOIN pg_namespace n ON n.oid = t.typnamespace
    LEFT JOIN LATERAL ({0}) p ON true
  ORDER BY p.place)";

constexpr auto built_in_kinds = std::to_array<std::pair<std::string_view, Kind>>({
    {"bool", Kind::boolean},        {"int2", Kind::int16},
    {"int4", Kind::int32},          {"int8", Kind::int64},
    {"float4", Kind::float32},      {"float8", Kind::float64},
    {"numeric", Kind::decimal},     {"text", Kind::text},
    {"varchar", Kind::text},        {"bpchar", Kind::text},
    {"name", Kind::text},           {"bytea", Kind::bytes},
    {"date", Kind::date},           {"time", Kind::time},
    {"timestamp", Kind::timestamp}, {"timestamptz", Kind::timestamptz},
    {"uuid", Kind::uuid},           {"json", Kind::json},
    {"jsonb", Kind::json},
});

Type built_in_type(std::string_view name, int modifier) {
  const auto* found =
      std::ranges::find(built_in_kinds, name, [](const auto& e) { return e.first; });
  Type type{.kind = found == built_in_kinds.end() ? Kind::other : found->second};
  // The modifiers of text and numeric count a four-byte header.
  const int limit = modifier - 4;
  if (type.kind == Kind::time || type.kind == Kind::timestamp || type.kind == Kind::timestamptz) {
    type.scale = modifier < 0 ? 6 : modifier;
  } else if (name == "name") {
    type.length = 63;
  } else if (type.kind == Kind::text && limit >= 0) {
    type.length = limit;
    type.padded = name == "bpchar";
  } else if (type.kind == Kind::decimal && limit >= 0) {
    type.precision = limit >> 16;
    type.scale = ((limit & 0x7FF) ^ 0x400) - 0x400;  // Eleven bits, signed.
  }
  return type;
}

UserType::Form form_of(char typtype) {
  switch (typtype) {
    case 'e':
      return UserType::Form::enumeration;
    case 'd':
      return UserType::Form::domain;
    case 'c':
      return UserType::Form::composite;
    case 'r':
      return UserType::Form::range;
    default:
      return UserType::Form::extension;
  }
}

}  // namespace

std::string to_tag(TypeRef type) { return fmt::format("{}:{}", type.oid, type.modifier); }

TypeRef from_tag(std::string_view tag) {
  const std::size_t colon = tag.find(':');
  return {parse_number<Oid>(tag.substr(0, colon)), parse_number<int>(tag.substr(colon + 1))};
}

// A cache of built-in types for the whole process. They are the same on every server of one
// release, and are most of what tables use.
class TypeCatalog::BuiltIns {
 public:
  using Entries = std::map<TypeRef, Entry>;

  void learn(int release, const Entries& entries) {
    const Lock lock(mutex_);
    for (const auto& [type, entry] : entries) {
      if (type.oid < first_assigned_oid) known_.try_emplace({release, type}, entry);
    }
  }

  // Adds `types` and their parts to `entries`. Returns false at the first that it does not know.
  bool recall(int release, std::vector<TypeRef> types, Entries& entries) {
    const Lock lock(mutex_);
    while (!types.empty()) {
      const auto found = known_.find({release, types.back()});
      if (found == known_.end()) return false;
      const Entry& entry = entries.try_emplace(types.back(), found->second).first->second;
      types.pop_back();
      types.insert(types.end(), entry.made_of.begin(), entry.made_of.end());
    }
    return true;
  }

 private:
  static constexpr Oid first_assigned_oid = 10'000;

  Mutex mutex_;
  std::map<std::pair<int, TypeRef>, Entry> known_ GUARDED_BY(mutex_);
};

TypeCatalog::TypeCatalog(Connection& connection, std::span<const TypeRef> types, Stop stop) {
  static BuiltIns built_ins;
  const std::set<TypeRef> distinct(types.begin(), types.end());
  const int release = connection.major_version();
  if (built_ins.recall(release, {distinct.begin(), distinct.end()}, entries_)) return;
  entries_.clear();
  for (const Record row : connection.query(fmt::format(types_query, parts_query),
                                           {TextArray::of(distinct, to_tag)}, stop)) {
    const Entry first{.name = row.name(2),
                      .spelling = row.text(4),
                      .bare = row.text(5),
                      .form = row.letter(6),
                      .delimiter = row.letter(7),
                      .extension = row.text(8)};
    Entry& known = entries_.try_emplace({row.oid(0), row.number<int>(1)}, first).first->second;
    if (row.cell(9).has_value()) known.made_of.push_back({row.oid(9), row.number<int>(10)});
    if (row.cell(11).has_value()) known.parts.push_back(row.text(11));
    if (row.cell(12).has_value()) known.label_versions.push_back(row.text(12));
  }
  built_ins.learn(release, entries_);
}

const TypeCatalog::Entry& TypeCatalog::entry(TypeRef type) const {
  const auto found = entries_.find(type);
  if (found != entries_.end()) return found->second;
  throw Error({.code = "postgres.missing_object",
               .summary = "A column's type was dropped while Rowtide was using it.",
               .cause = fmt::format("No type has the OID {}.", type.oid),
               .fix = "Rowtide reads the table's definition again.",
               .retry = Retry::with_backoff});
}

std::set<std::string> TypeCatalog::label_versions(TypeRef type) const {
  const Entry& own = entry(type);
  std::set<std::string> versions(own.label_versions.begin(), own.label_versions.end());
  for (const TypeRef part : own.made_of) versions.merge(label_versions(part));
  return versions;
}

TypeRef TypeCatalog::below_domains(TypeRef type) const {
  while (entry(type).form == 'd') type = entry(type).made_of.front();
  return type;
}

Type TypeCatalog::values_of(TypeRef type) const {
  const TypeRef base = below_domains(type);
  const Entry& found = entry(base);
  if (found.form == 'a') {
    const TypeRef element = below_domains(found.made_of.front());
    if (found.delimiter != ',' || entry(element).form == 'a') return {.kind = Kind::other};
    Type array = values_of(element);
    array.array = true;
    return array;
  }
  if (found.name.schema == "pg_catalog") return built_in_type(found.name.name, base.modifier);
  return {.kind = found.form == 'e' || found.extension == "citext" ? Kind::text : Kind::other};
}

void TypeCatalog::collect_user_types(TypeRef type, std::vector<UserType>& found) const {
  const Entry& own = entry(type);
  if (own.name.schema == "pg_catalog") return;
  if (std::ranges::count(found, own.name, &UserType::name) > 0) return;
  // The server makes an array with its element, and a multirange with its range.
  const bool implied = own.form == 'a' || own.form == 'm';
  if (!implied && !own.extension.empty()) {
    found.push_back({own.name, UserType::Form::extension, {own.extension}});
    return;
  }
  for (const TypeRef part : own.made_of) collect_user_types(part, found);
  if (!implied) found.push_back({own.name, form_of(own.form), own.parts});
}

Type TypeCatalog::describe(TypeRef type) const {
  Type described = values_of(type);
  described.system = system_name;
  described.native = entry(type).spelling;
  collect_user_types(type, described.user_types);
  return described;
}

sql::Column TypeCatalog::column(std::string name, TypeRef type) const {
  const Entry& base = entry(below_domains(type));
  sql::Column column{.name = std::move(name), .cast = base.bare};
  if (base.form == 'b' && base.name.schema != "pg_catalog") {
    // An extension's operators are not on our search path.
    column.equals = fmt::format("OPERATOR({}.=)", quote(base.name.schema));
  } else if (base.form == 'e' && entry(type).form == 'd') {
    // The server finds no operator for a domain over an enum.
    column.equals = fmt::format("::{} =", base.bare);
  }
  return column;
}

}  // namespace rowtide::postgres
