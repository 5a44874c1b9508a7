#include "connectors/postgres/target/destination.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "clients/pg/text_array.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/target/deferred_key.h"

namespace rowtide::postgres {

Strategy strategy_for(Connection& connection, const Relation& relation, const TableMapping& mapping,
                      Stop stop) {
  if (relation.has_children() && !mapping.omits_children) return Strategy::merge;
  const std::vector<std::string> key = mapping.key_names();
  const auto is_on_key = [&](const UniqueIndex& index) {
    return index.plain && index.immediate && is_subset(key, index.columns) &&
           is_subset(index.columns, key);
  };
  const auto cannot_be_updated = [&](const MappedColumn& column) {
    const Attribute* attribute = relation.attribute(column.name);
    return attribute != nullptr && attribute->identity == 'a' && !is_subset({&column.name, 1}, key);
  };

  if (std::ranges::none_of(relation.indexes, is_on_key)) {
    return is_key_deferred(connection, relation.name, stop) ? Strategy::append
                                                            : Strategy::replace_alone;
  }
  return std::ranges::any_of(mapping.columns, cannot_be_updated) ? Strategy::replace
                                                                 : Strategy::upsert;
}

ForeignKeys read_foreign_keys(Connection& connection, const Relation& relation, Stop stop) {
  const Result result = connection.query(
      R"(SELECT count(*) > 0, bool_or(confrelid = ANY($1::text[]::oid[])) FROM pg_constraint
         WHERE contype = 'f' AND ARRAY[conrelid, confrelid] && $1::text[]::oid[])",
      {TextArray::of(relation.leaves, oid_text)}, stop);
  return {.any = result.front().flag(0), .incoming = result.front().flag(1)};
}

bool calls_user_functions(Connection& connection, const Relation& relation, Stop stop) {
  return !connection
              .query(R"(SELECT FROM pg_depend own JOIN pg_depend called USING (classid, objid)
                          JOIN pg_proc p ON called.refclassid = 'pg_proc'::regclass AND p.oid = called.refobjid
                        WHERE own.refclassid = 'pg_class'::regclass
                          AND own.refobjid = ANY($1::text[]::oid[] || $2::text::oid) LIMIT 1)",
                     {TextArray::of(relation.leaves, oid_text), std::to_string(relation.oid)}, stop)
              .empty();
}

// The bits of tgtype are 1 for ROW, 2 for BEFORE, 4 for INSERT and 16 for UPDATE. TimescaleDB's own
// trigger changes nothing.
std::vector<std::string> read_rewriting_triggers(Connection& connection, const Relation& relation,
                                                 bool as_replica, Stop stop) {
  std::vector<std::string> names;
  for (const Record row : connection.query(
           R"(SELECT DISTINCT tgname FROM pg_trigger
              WHERE tgrelid = ANY($1::text[]::oid[] || $2::text::oid) AND NOT tgisinternal
                AND tgtype & 3 = 3 AND tgtype & 20 <> 0 AND tgenabled::text IN ('A', $3::text)
                AND tgname <> 'ts_insert_blocker' ORDER BY 1)",
           {TextArray::of(relation.leaves, oid_text), std::to_string(relation.oid),
            as_replica ? "R" : "O"},
           stop)) {
    names.push_back(row.text(0));
  }
  return names;
}

std::vector<std::string> read_unmapped_columns(Connection& connection, const sql::Table& table,
                                               Stop stop) {
  connection.run(fmt::format("LOCK {} IN ROW EXCLUSIVE MODE", dialect().own_rows(table)), stop);
  const Result found = connection.query(
      R"(SELECT attname FROM pg_attribute
         WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped
           AND attgenerated = '' AND attname::text <> ALL($2::text[]))",
      {dialect().qualified(table.name), TextArray::of(table.columns, &sql::Column::name)}, stop);
  std::vector<std::string> names;
  for (const Record row : found) names.push_back(row.text(0));
  return names;
}

Destination read_destination(Connection& connection, const TableMapping& mapping, Stop stop) {
  std::optional<Relation> relation = read_relation(connection, mapping.table, stop);
  if (!relation) throw Error(missing_table(mapping.table));
  const TypeCatalog types = read_types(connection, {&*relation, 1}, stop);

  Destination destination{.table = {.name = mapping.table,
                                    .key = mapping.key,
                                    .omits_children = mapping.omits_children}};
  for (const MappedColumn& column : mapping.columns) {
    const Attribute* attribute = relation->attribute(column.name);
    if (attribute == nullptr) {
      throw Error({.code = "postgres.no_column",
                   .summary = fmt::format("The target table {} has no column {}.",
                                          to_string(mapping.table), column.name),
                   .cause = "It was dropped or renamed on the target.",
                   .fix = "Add it again, or skip it in the pipeline."});
    }
    destination.table.columns.push_back(types.column(column.name, attribute->type));
    destination.types.push_back(types.describe(attribute->type));
  }
  destination.relation = std::move(*relation);
  return destination;
}

}  // namespace rowtide::postgres
