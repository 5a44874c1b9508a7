#include "connectors/postgres/target/destination.h"

#include <fmt/core.h>

#include <algorithm>

#include "clients/pg/text_array.h"
#include "connectors/postgres/dialect.h"

namespace rowtide::postgres {

bool has_key_index(const Relation& relation, const TableMapping& mapping) {
  const std::vector<std::string> key = mapping.key_names();
  return std::ranges::any_of(relation.indexes, [&](const UniqueIndex& index) {
    return index.plain && index.immediate && is_subset(key, index.columns) &&
           is_subset(index.columns, key);
  });
}

Strategy strategy_for(const TableFacts& facts, const TableMapping& mapping) {
  const Relation& relation = facts.relation;
  if (mapping.key.empty()) return Strategy::multiset;
  if (relation.has_children() && !mapping.omits_children) return Strategy::merge;
  const std::vector<std::string> key = mapping.key_names();
  const auto cannot_be_updated = [&](const MappedColumn& column) {
    const Attribute* attribute = relation.attribute(column.name);
    return attribute != nullptr && attribute->identity == 'a' && !is_subset({&column.name, 1}, key);
  };
  const bool can_update = std::ranges::none_of(mapping.columns, cannot_be_updated);
  if (has_key_index(relation, mapping)) return can_update ? Strategy::upsert : Strategy::replace;
  if (facts.is_key_deferred) return Strategy::append;
  // A row that others refer to cannot be taken out for a moment.
  return facts.foreign_keys.references.is_referenced && can_update ? Strategy::merge
                                                                   : Strategy::replace_alone;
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

Destination find_destination(FactReader& reader, Connection& connection,
                             const TableMapping& mapping, Stop stop) {
  const FactReader::Facts facts = reader.find(connection, mapping.table, stop);
  if (!facts) throw Error(missing_table(mapping.table));
  const TypeCatalog& types = *facts->types;

  Destination destination{
      .facts = facts,
      .table = {
          .name = mapping.table, .key = mapping.key, .omits_children = mapping.omits_children}};
  for (const MappedColumn& column : mapping.columns) {
    const Attribute* attribute = facts->relation.attribute(column.name);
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
  return destination;
}

}  // namespace rowtide::postgres
