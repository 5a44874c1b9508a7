#include "connectors/postgres/source/schemas.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>

#include "connector/sql/text.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/source/identity.h"
#include "connectors/postgres/source/publication.h"

namespace rowtide::postgres {
namespace {

template <typename Range, typename Render>
std::string digest(const Range& items, Render render) {
  const std::string text = sql::list(items, render);
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

// A table that has become harmful to publish gets another lineage, so that publish() is called.
Revision revision_of(const Relation& table, const Publication& publication, int server_version) {
  const auto attachment = [](const Leaf& leaf) { return oid_text(leaf) + leaf.attachment; };
  return {
      .identity = table.identity,
      .lineage =
          fmt::format("{};{}{}", digest(table.leaves, attachment), publication.membership(table),
                      logging_problem(table, {}, server_version) ? ";unpublishable" : ""),
      .storage = digest(table.leaves, [](const Leaf& leaf) { return std::to_string(leaf.file); }),
      .definition = digest(table.attributes, &Attribute::version),
      .partitions = table.partitioned ? digest(table.leaves, attachment) : ""};
}

bool is_unique_key(const Relation& table, const UniqueIndex& index) {
  return index.plain && index.immediate &&
         std::ranges::all_of(index.columns, [&](const std::string& name) {
           return table.attribute(name)->not_null;
         });
}

std::vector<std::string> best_key(const Relation& table, const TableSchema& schema) {
  for (const auto preferred : {&UniqueIndex::replica_identity, &UniqueIndex::primary}) {
    const auto index = std::ranges::find_if(table.indexes, preferred);
    if (index != table.indexes.end()) return index->columns;
  }
  return schema.unique_keys.empty() ? std::vector<std::string>() : schema.unique_keys.front();
}

// The server prints a constant bare, as 5 or true, or in quotes with a cast.
void read_default(std::string_view expression, Column& column) {
  if (expression.empty() || expression.starts_with("NULL")) return;
  if (expression == "true" || expression == "false") {
    column.default_value = expression.substr(0, 1);
  } else if (expression.find_first_not_of("0123456789.") == std::string_view::npos) {
    column.default_value = expression;
  } else if (expression.starts_with('\'')) {
    column.default_value = absl::StrReplaceAll(
        std::string(expression.substr(1, expression.rfind('\'') - 1)), {{"''", "'"}});
  } else {
    column.computes_default = true;
  }
}

TableSchema schema_of(const Relation& table, const TypeCatalog& types) {
  TableSchema schema{.name = table.name, .is_partitioned = table.partitioned};
  for (const Attribute& attribute : table.attributes) {
    const bool generated = attribute.generated != '\0';
    schema.columns.push_back(
        {.id = attribute.number,
         .name = attribute.name,
         .type = types.describe(attribute.type),
         .nullable = !attribute.not_null,
         .generated = generated,
         .backfilled = attribute.fills_old_rows || generated || attribute.identity != '\0',
         .type_tag = to_tag(attribute.type),
         .revision = attribute.version});
    read_default(attribute.default_expression, schema.columns.back());
  }
  for (const UniqueIndex& index : table.indexes) {
    if (is_unique_key(table, index)) schema.unique_keys.push_back(index.columns);
  }
  schema.key = best_key(table, schema);
  for (const Leaf& leaf : table.leaves) schema.estimated_rows += leaf.estimated_rows;
  return schema;
}

}  // namespace

// A rewrite shows as two changes together, so all must be read at one moment.
std::vector<TableSchema> read_schemas(Connection& connection, const SourceNames& names,
                                      std::span<const TableName> tables, Stop stop) {
  connection.run(begin_consistent_read, stop);
  const std::vector<Relation> relations = read_relations(connection, tables, stop);
  const TypeCatalog types = read_types(connection, relations, stop);
  const auto only = relations.size() == 1 ? std::optional(relations.front().oid) : std::nullopt;
  const Publication publication(connection, names, stop, only);
  connection.run("COMMIT", stop);

  std::vector<TableSchema> schemas;
  for (const Relation& relation : relations) {
    schemas.push_back(schema_of(relation, types));
    schemas.back().revision = revision_of(relation, publication, connection.major_version());
  }
  return schemas;
}

}  // namespace rowtide::postgres
