// Describes a source's tables, with the revisions that show when one has changed.

#include <absl/strings/str_replace.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "clients/pg/text_array.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/source/context.h"
#include "connectors/postgres/source/eligibility.h"
#include "connectors/postgres/source/parts.h"
#include "connectors/postgres/source/publication.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

template <typename Range, typename Render>
std::string digest(const Range& items, Render render) {
  const std::string text = sql::list(items, render);
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

// A schema that was saved in store format 2 has only `lineage` and `storage` to compare with, so
// the form of those two must not change. They leave out inheriting children.
Revision revision_of(const Relation& table, const Publication& publication) {
  std::vector<Leaf> leaves = table.leaves;
  std::erase_if(leaves,
                [&](const Leaf& leaf) { return !table.partitioned && leaf.oid != table.oid; });
  Oid entry = publication.oid();
  if (const auto member = publication.members().find(table.oid);
      member != publication.members().end()) {
    entry = member->second.entry;
  } else if (const auto handover = publication.note().handovers.find(table.oid);
             handover != publication.note().handovers.end()) {
    entry = handover->second.entry;
  }
  const auto attachment = [](const Leaf& leaf) { return oid_text(leaf) + leaf.attachment; };
  return {.identity = table.identity,
          .lineage = fmt::format("{};{}", digest(leaves, attachment), entry),
          .storage = digest(leaves, [](const Leaf& leaf) { return std::to_string(leaf.file); }),
          .definition = digest(table.attributes, &Attribute::version),
          .keys = digest(table.indexes,
                         [](const UniqueIndex& index) { return std::to_string(index.oid); })};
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

bool may_hold_text(Kind kind) {
  return kind == Kind::text || kind == Kind::json || kind == Kind::other;
}

TableSchema schema_of(const Relation& table, const TypeCatalog& types,
                      const std::string& encoding) {
  TableSchema schema{.name = table.name, .is_partitioned = table.partitioned};
  std::vector<Column> columns;
  columns.reserve(table.attributes.size());
  for (const Attribute& attribute : table.attributes) {
    const bool generated = attribute.generated != '\0';
    columns.push_back(
        {.id = attribute.number,
         .name = attribute.name,
         .type = types.describe(attribute.type),
         .nullable = !attribute.not_null,
         .generated = generated,
         .backfilled = attribute.fills_old_rows || generated || attribute.identity != '\0',
         .backfill = generated ? std::nullopt : attribute.old_rows_value,
         .type_tag = to_tag(attribute.type),
         .revision = attribute.version});
    Column& column = columns.back();
    if (const auto versions = types.label_versions(attribute.type); !versions.empty()) {
      column.label_revision = digest(versions, std::identity());
    }
    read_default(attribute.default_expression, column);
    if (encoding != "UTF8" && may_hold_text(column.type.kind)) column.encoding = encoding;
  }
  schema.columns = std::move(columns);
  for (const UniqueIndex& index : table.indexes) {
    if (is_unique_key(table, index)) schema.unique_keys.push_back(index.columns);
  }
  schema.key = best_key(table, schema);
  // No index covers a parent and its children.
  if (table.has_children()) schema.unique_keys.clear();
  for (const Leaf& leaf : table.leaves) schema.estimated_rows += leaf.estimated_rows;
  return schema;
}

// Gives TableSchema::edits for the tables that hide theirs. A reset of the counters could hide an
// edit, so its time counts too. A crash resets those of the background writer with the rest.
// While edits go uncounted, `uncounted_at` moves with each call, so the tables always look edited.
std::map<Oid, std::string> read_edits(Connection& connection, std::span<const Relation> tables,
                                      std::atomic<std::int64_t>& uncounted_at, Stop stop) {
  constexpr const char* query = R"(
SELECT root, concat_ws(' ', sum(pg_stat_get_tuples_updated(leaf) + pg_stat_get_tuples_deleted(leaf)),
  extract(epoch FROM pg_stat_get_bgwriter_stat_reset_time()),
  (SELECT extract(epoch FROM pg_stat_get_db_stat_reset_time(oid)) FROM pg_database
   WHERE datname = current_database()))
FROM unnest($1::text[]::oid[], $2::text[]::oid[]) AS hidden(root, leaf) GROUP BY root)";
  TextArray roots;
  TextArray leaves;
  std::map<Oid, std::string> edits;
  for (const Relation& table : tables) {
    for (const Leaf& leaf : table.leaves) {
      if (!hides_edits(table, leaf)) continue;
      roots.push(Cell(std::to_string(table.oid)));
      leaves.push(Cell(oid_text(leaf)));
      edits.try_emplace(table.oid);
    }
  }
  if (edits.empty()) return edits;
  if (!counts_edits(connection, stop))
    uncounted_at = std::chrono::system_clock::now().time_since_epoch().count();
  for (const Record row : connection.query(query, {roots.bytes(), leaves.bytes()}, stop)) {
    edits[row.oid(0)] = fmt::format("{} {}", row.text(1), uncounted_at.load());
  }
  return edits;
}

// One ALTER TABLE can change both a column and the table's file, so everything is read in one
// snapshot.
std::vector<TableSchema> read_schemas(Connection& connection, const SourceNames& names,
                                      std::span<const TableName> tables,
                                      std::atomic<std::int64_t>& uncounted_at, Stop stop) {
  connection.run(begin_consistent_read, stop);
  const std::vector<Relation> relations = read_relations(connection, tables, stop);
  const TypeCatalog types = read_types(connection, relations, stop);
  const Hierarchy hierarchy(connection, relations, stop);
  const std::vector<Oid> family = hierarchy.tables();
  const SourceNames own = with_own_publication(connection, names, stop);
  const Publication publication(connection, own, stop, family);
  const std::map<Oid, std::string> edits = read_edits(connection, relations, uncounted_at, stop);
  const Publication inserts(connection, for_inserts(own), stop, family);
  const std::map<Oid, Problem> stored_elsewhere = tables_stored_elsewhere(connection, stop);
  // The start time tells a server from a clone of it. A standby gets none, because its tables are
  // its primary's.
  const Result now = connection.run(
      "SELECT CASE WHEN NOT pg_is_in_recovery() THEN pg_postmaster_start_time() END, "
      "pg_current_snapshot()",
      stop);
  connection.run("COMMIT", stop);

  std::vector<TableSchema> schemas;
  for (const Relation& relation : relations) {
    TableSchema& schema =
        schemas.emplace_back(schema_of(relation, types, connection.reported("server_encoding")));
    schema.server = now.front().text(0);
    schema.seen = now.front().text(1);
    schema.hides_edits = edits.contains(relation.oid);
    if (schema.hides_edits) schema.edits = edits.at(relation.oid);
    schema.revision = revision_of(relation, publication);
    schema.revision.parts =
        hierarchy.parts_of(relation, schema, publication, inserts, connection.major_version());
    if (!stored_elsewhere.contains(relation.oid)) continue;
    schema.revision.parts.update([](std::vector<Part>& parts) {
      for (Part& part : parts) part.logged_by.clear();
    });
  }
  return schemas;
}

class PostgresSourceCatalog final : public SourceCatalog {
 public:
  explicit PostgresSourceCatalog(SourceContext& source) : source_(source) {}

  std::vector<TableName> list_tables(Stop stop) override {
    return read_table_names(*source_.catalog.lease(stop), partitions(), stop);
  }

  std::vector<ListedTable> browse(Stop stop) override {
    return read_table_list(*source_.catalog.lease(stop), partitions(), stop);
  }

  std::vector<TableSchema> describe(std::span<const TableName> tables, Stop stop) override {
    std::vector<TableSchema> schemas =
        read_schemas(*source_.catalog.lease(stop), source_.names, tables, uncounted_at_, stop);
    for (const TableSchema& schema : schemas) source_.known_parts.learn(schema);
    return schemas;
  }

  std::vector<TableOutline> outline(std::span<const TableName> tables, TableOutline::Detail detail,
                                    Stop stop) override {
    return read_outlines(*source_.catalog.lease(stop), tables, detail, stop);
  }

  std::optional<Type> logged_type(const std::string& type_tag, Stop stop) override {
    const TypeRef type = from_tag(type_tag);
    const TypeCatalog types(*source_.catalog.lease(stop), {&type, 1}, stop);
    return types.has(type) ? std::optional(types.describe(type)) : std::nullopt;
  }

 private:
  Partitions partitions() const {
    return source_.endpoint.settings.flag("list_partitions") ? Partitions::each
                                                             : Partitions::as_one;
  }

  SourceContext& source_;
  std::atomic<std::int64_t> uncounted_at_ = 0;  // When track_counts was last seen to be off.
};

}  // namespace

std::unique_ptr<SourceCatalog> make_source_catalog(SourceContext& source) {
  return std::make_unique<PostgresSourceCatalog>(source);
}

}  // namespace rowtide::postgres
