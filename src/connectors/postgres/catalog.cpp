#include "connectors/postgres/catalog.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "clients/pg/text_array.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/provider.h"

namespace rowtide::postgres {
namespace {

// Here and in the other catalog queries, a LATERAL subquery with OFFSET 0 makes the server look
// each row up by its index. It would otherwise read a whole catalog for every few hundred tables.

constexpr const char* tables_query = R"(
  SELECT c.oid, n.nspname, c.relname,
    concat_ws('/', $3::text,
      (SELECT oid FROM pg_database WHERE datname = current_database()), c.oid),
    c.relkind = 'p', has_schema_privilege(n.oid, 'USAGE'), has_table_privilege(c.oid, 'SELECT'),
    has_table_privilege(c.oid, 'INSERT') AND has_table_privilege(c.oid, 'UPDATE')
      AND has_table_privilege(c.oid, 'DELETE'),
    has_table_privilege(c.oid, 'TRUNCATE'), pg_has_role(c.relowner, 'USAGE'),
    NOT row_security_active(c.oid)
  FROM unnest($1::text[], $2::text[]) WITH ORDINALITY AS w(schema, name, place)
    JOIN pg_namespace n ON n.nspname = w.schema
    CROSS JOIN LATERAL (SELECT * FROM pg_class WHERE relnamespace = n.oid AND relname = w.name
                                                 AND relkind IN ('r', 'p') OFFSET 0) c
  ORDER BY w.place)";

// A row for each column if $3 says so, or else for each table. Identities are as in tables_query.
constexpr const char* outlines_query = R"(
  WITH RECURSIVE named(oid) AS (
      SELECT c.oid FROM unnest($1::text[], $2::text[]) AS w(schema, name)
        JOIN pg_namespace n ON n.nspname = w.schema
        JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = w.name
          AND c.relkind IN ('r', 'p')),
    above(oid) AS (
      TABLE named UNION SELECT inhparent FROM above JOIN pg_inherits ON inhrelid = above.oid),
    below(oid) AS (
      TABLE named UNION SELECT inhrelid FROM below JOIN pg_inherits ON inhparent = below.oid),
    here(prefix) AS MATERIALIZED (
      SELECT concat($4::text, '/', oid, '/') FROM pg_database WHERE datname = current_database()),
    family AS MATERIALIZED (
      SELECT c.oid, n.nspname, c.relname, concat(prefix, c.oid) AS identity,
        array_to_string(ARRAY(SELECT concat(prefix, inhparent) FROM pg_inherits
                              WHERE inhrelid = c.oid ORDER BY inhseqno), ' ') AS parents
      FROM here, pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
      WHERE c.oid = ANY(ARRAY(TABLE above UNION TABLE below)))
  SELECT f.nspname, f.relname, f.identity, f.parents, a.attnum, a.attname
  FROM family f LEFT JOIN pg_attribute a
    ON $3::text::bool AND a.attrelid = f.oid AND a.attnum > 0 AND NOT a.attisdropped
  ORDER BY f.oid, a.attnum)";

// Its parameter says whether a partitioned table counts as one. Rowtide's and an extension's own
// tables are left out, and so are the children that it keeps in its own schema, as TimescaleDB does
// its chunks.
constexpr const char* user_tables_query = R"(
  SELECT n.nspname, c.relname, c.oid FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
  WHERE CASE WHEN $1::text::bool THEN c.relkind IN ('r', 'p') AND NOT c.relispartition
        ELSE c.relkind = 'r' END
    AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema'
  AND c.relname <> '_rowtide_checkpoints'
    AND NOT EXISTS (SELECT FROM pg_depend d
                    WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid AND d.deptype = 'e')
    AND NOT (n.oid IN (SELECT objid FROM pg_depend
                       WHERE classid = 'pg_namespace'::regclass AND deptype = 'e')
             AND EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid))
  ORDER BY 1, 2)";

// Sizes are those of the last ANALYZE, because pg_table_size() would wait for locks. A table that
// has had none is measured, unless it is locked: its size is then NULL.
constexpr const char* sizes_query = R"(
  SELECT CASE WHEN relispartition AND $1::text::bool THEN pg_partition_root(oid)::oid ELSE oid END,
    sum(CASE WHEN reltuples > 0 THEN reltuples::int8
        ELSE greatest(pg_stat_get_live_tuples(oid), 0) END),
    sum(CASE WHEN relpages > 0 THEN relpages * current_setting('block_size')::int8
             WHEN oid NOT IN (SELECT relation FROM pg_locks
                              WHERE mode = 'AccessExclusiveLock' AND relation IS NOT NULL)
             THEN pg_relation_size(oid) END)
  FROM pg_class WHERE relkind = 'r' AND relpersistence <> 't' GROUP BY 1)";

// The tables with a primary key, or with a plain unique index of NOT NULL columns.
constexpr const char* keyed_tables_query = R"(
  SELECT indrelid FROM pg_index
  WHERE indisprimary OR indisunique AND indisvalid AND indimmediate
    AND indpred IS NULL AND indexprs IS NULL
    AND NOT EXISTS (SELECT FROM pg_attribute WHERE attrelid = indrelid AND NOT attnotnull
                      AND attnum = ANY ((indkey::int2[])[0:indnkeyatts - 1])))";

// Walks pg_inherits, because pg_partition_tree() would wait for locks. A child can be reached along
// several paths, and the rows of a temporary child are visible only to its own session. The last
// column tells a TRUNCATE from a rewrite: a TRUNCATE gives consecutive numbers to the table's new
// file and its first index's, whereas a rewrite numbers a temporary table between them.
constexpr const char* leaves_query = R"(
  WITH RECURSIVE tree(root, member, attachment) AS (
    SELECT root, root, '' FROM unnest($1::text[]::oid[]) root
    UNION ALL
    SELECT tree.root, i.inhrelid, concat(tree.attachment, '/', i.xmin)
    FROM tree JOIN pg_inherits i ON i.inhparent = tree.member AND NOT i.inhdetachpending)
  SELECT DISTINCT ON (c.oid, tree.root)
    tree.root, c.oid, n.nspname, c.relname, c.relkind = 'f', c.relpersistence = 'p',
    c.relreplident, c.relfilenode,
    CASE WHEN c.reltuples > 0 THEN c.reltuples::int8 ELSE pg_stat_get_live_tuples(c.oid) END,
    tree.attachment, pg_has_role(c.relowner, 'USAGE'), c.reltoastrelid,
    c.reltoastrelid = 0 AND c.relfilenode::int8 + 1 IN (
      SELECT x.relfilenode::int8 FROM pg_index JOIN pg_class x ON x.oid = indexrelid
      WHERE indrelid = c.oid)
  FROM tree JOIN LATERAL (SELECT * FROM pg_class WHERE oid = tree.member OFFSET 0) c
      ON c.relkind <> 'p'
      AND (c.relpersistence <> 't' OR c.oid = tree.root)
    JOIN pg_namespace n ON n.oid = c.relnamespace
  ORDER BY c.oid, tree.root, tree.attachment)";

// The default that a column's older rows read is stored on each leaf. It is not known if a child
// had the column before its parent did, because that child's rows may hold any values.
constexpr const char* attributes_query = R"(
  WITH filled AS MATERIALIZED (
    SELECT l.root, m.attname,
      CASE WHEN NOT bool_or(m.attislocal AND l.leaf <> l.root)
        AND count(DISTINCT m.attmissingval::text) = 1
        THEN min(array_to_string(m.attmissingval, '')) END AS value
    FROM unnest($2::text[]::oid[], $3::text[]::oid[]) AS l(root, leaf)
      CROSS JOIN LATERAL (
        SELECT * FROM pg_attribute WHERE attrelid = l.leaf AND attnum > 0
          AND (atthasmissing OR (attislocal AND l.leaf <> l.root)) OFFSET 0) m
    GROUP BY 1, 2)
  SELECT a.attrelid, a.attnum, a.attname, a.atttypid, a.atttypmod, a.attnotnull, a.atthasdef,
    a.attidentity, a.attgenerated, f.root IS NOT NULL,
    a.attcollation IN (SELECT oid FROM pg_collation WHERE NOT collisdeterministic), a.xmin,
    (SELECT pg_get_expr(d.adbin, 0) FROM pg_attrdef d
     WHERE a.atthasdef AND d.adrelid = a.attrelid AND d.adnum = a.attnum AND a.attgenerated = ''),
    f.value
  FROM unnest($1::text[]::oid[]) AS t(oid)
    CROSS JOIN LATERAL (SELECT *, xmin FROM pg_attribute
                        WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped OFFSET 0) a
    LEFT JOIN filled f ON f.root = a.attrelid AND f.attname = a.attname
  ORDER BY a.attnum)";

constexpr const char* indexes_query = R"(
  SELECT i.indrelid, k.place = 1, i.indisprimary, i.indisreplident, i.indimmediate,
    i.indisunique AND NOT i.indisexclusion AND i.indisvalid AND i.indpred IS NULL
      AND i.indexprs IS NULL,
    a.attname,
    k.collation <> a.attcollation
      AND NOT (SELECT collisdeterministic FROM pg_collation WHERE oid = k.collation),
    i.indexrelid
  FROM (SELECT DISTINCT unnest($1::text[]::oid[] || $2::text[]::oid[])) AS t(oid)
    CROSS JOIN LATERAL (SELECT * FROM pg_index WHERE indrelid = t.oid OFFSET 0) i
    CROSS JOIN unnest(i.indkey::int2[], i.indcollation::oid[])
      WITH ORDINALITY AS k(attnum, "collation", place)
    LEFT JOIN LATERAL (SELECT attname, attcollation FROM pg_attribute
                       WHERE attrelid = i.indrelid AND attnum = k.attnum OFFSET 0) a ON true
  WHERE (i.indisunique OR i.indisexclusion) AND k.place <= i.indnkeyatts
  ORDER BY i.indexrelid, k.place)";

// Fills in the relations that it is given, a query for each kind of detail.
class DetailReader {
 public:
  DetailReader(Connection& connection, std::span<Relation> relations) : connection_(connection) {
    for (Relation& relation : relations) {
      by_oid_[relation.oid] = &relation;
      tables_.push(Cell(std::to_string(relation.oid)));
    }
  }

  void read(Stop stop) {
    read_leaves(stop);
    read_attributes(stop);
    read_indexes(stop);
  }

 private:
  void read_leaves(Stop stop) {
    for (const Record row : connection_.query(leaves_query, {tables_.bytes()}, stop)) {
      leaf_roots_.push(row.cell(0));
      leaves_.push(row.cell(1));
      by_oid_.at(row.oid(0))
          ->leaves.push_back({.oid = row.oid(1),
                              .name = row.name(2),
                              .foreign = row.flag(4),
                              .logged = row.flag(5),
                              .owned = row.flag(10),
                              .replica_identity = row.letter(6),
                              .file = row.oid(7),
                              .toast = row.oid(11),
                              .has_truncated_file = row.flag(12),
                              .estimated_rows = row.number<std::uint64_t>(8),
                              .attachment = row.text(9)});
    }
  }

  void read_attributes(Stop stop) {
    for (const Record row : connection_.query(
             attributes_query, {tables_.bytes(), leaf_roots_.bytes(), leaves_.bytes()}, stop)) {
      Relation& relation = *by_oid_.at(row.oid(0));
      relation.attributes.push_back({.number = row.number<int>(1),
                                     .name = row.text(2),
                                     .type = {row.oid(3), row.number<int>(4)},
                                     .not_null = row.flag(5),
                                     .has_default = row.flag(6),
                                     .identity = row.letter(7),
                                     .generated = row.letter(8),
                                     .fills_old_rows = row.flag(9),
                                     .loose_collation = row.flag(10),
                                     .version = row.text(11),
                                     .default_expression = row.text(12)});
      if (row.cell(13).has_value()) relation.attributes.back().old_rows_value = row.text(13);
    }
  }

  void read_indexes(Stop stop) {
    std::map<Oid, std::vector<UniqueIndex>> by_table;
    for (const Record row :
         connection_.query(indexes_query, {tables_.bytes(), leaves_.bytes()}, stop)) {
      std::vector<UniqueIndex>& indexes = by_table[row.oid(0)];
      if (row.flag(1)) {
        indexes.push_back({.oid = row.oid(8),
                           .primary = row.flag(2),
                           .replica_identity = row.flag(3),
                           .immediate = row.flag(4),
                           .plain = row.flag(5)});
      }
      indexes.back().columns.push_back(row.text(6));
      if (row.flag(7)) indexes.back().plain = false;
    }
    for (const auto& [oid, relation] : by_oid_) {
      relation->indexes = by_table[oid];
      for (Leaf& leaf : relation->leaves) leaf.indexes = by_table[leaf.oid];
    }
  }

  Connection& connection_;
  std::map<Oid, Relation*> by_oid_;
  TextArray tables_;
  TextArray leaves_;
  TextArray leaf_roots_;  // One for each of `leaves_`.
};

}  // namespace

const Attribute* Relation::attribute(std::string_view attribute_name) const {
  const auto found = std::ranges::find(attributes, attribute_name, &Attribute::name);
  return found == attributes.end() ? nullptr : &*found;
}

Oid oid_in(std::string_view identity) {
  return parse_number<Oid>(identity.substr(identity.rfind('/') + 1));
}

std::vector<Relation> read_relations(Connection& connection, std::span<const TableName> names,
                                     Stop stop) {
  std::vector<Relation> relations;
  std::set<Oid> seen;
  for (const Record row :
       connection.query(tables_query,
                        {TextArray::of(names, &TableName::schema),
                         TextArray::of(names, &TableName::name), connection.system_id(stop)},
                        stop)) {
    if (!seen.insert(row.oid(0)).second) continue;
    relations.push_back({.oid = row.oid(0),
                         .name = row.name(1),
                         .identity = row.text(3),
                         .partitioned = row.flag(4),
                         .rights = {.use_schema = row.flag(5),
                                    .select = row.flag(6),
                                    .write = row.flag(7),
                                    .truncate = row.flag(8),
                                    .own = row.flag(9),
                                    .all_rows = row.flag(10)}});
  }
  if (!relations.empty()) DetailReader(connection, relations).read(stop);
  return relations;
}

std::optional<Relation> read_relation(Connection& connection, const TableName& name, Stop stop) {
  std::vector<Relation> found = read_relations(connection, {&name, 1}, stop);
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

std::vector<TableOutline> read_outlines(Connection& connection, std::span<const TableName> names,
                                        TableOutline::Detail detail, Stop stop) {
  const std::string with_columns = detail == TableOutline::Detail::columns ? "true" : "false";
  std::vector<TableOutline> outlines;
  for (const Record row : connection.query(
           outlines_query,
           {TextArray::of(names, &TableName::schema), TextArray::of(names, &TableName::name),
            with_columns, connection.system_id(stop)},
           stop)) {
    if (outlines.empty() || outlines.back().identity != row.text(2)) {
      outlines.push_back({.name = row.name(0),
                          .identity = row.text(2),
                          .parents = absl::StrSplit(row.text(3), ' ', absl::SkipEmpty())});
    }
    if (!row.cell(4).has_value()) continue;
    outlines.back().columns.push_back({.id = row.number<int>(4), .name = row.text(5)});
  }
  return outlines;
}

std::vector<TableName> read_table_names(Connection& connection, Partitions partitions, Stop stop) {
  const std::string as_one = partitions == Partitions::as_one ? "true" : "false";
  std::vector<TableName> names;
  for (const Record row : connection.query(user_tables_query, {as_one}, stop)) {
    names.push_back(row.name(0));
  }
  return names;
}

std::vector<ListedTable> read_table_list(Connection& connection, Partitions partitions, Stop stop) {
  const std::string as_one = partitions == Partitions::as_one ? "true" : "false";
  std::map<Oid, ListedTable> sizes;
  for (const Record row : connection.query(sizes_query, {as_one}, stop)) {
    ListedTable& size = sizes[row.oid(0)];
    size.rows = row.number<std::uint64_t>(1);
    if (!row.text(2).empty()) size.bytes = row.number<std::uint64_t>(2);
  }
  std::set<Oid> keyed;
  for (const Record row : connection.run(keyed_tables_query, stop)) keyed.insert(row.oid(0));
  std::vector<ListedTable> tables;
  for (const Record row : connection.query(user_tables_query, {as_one}, stop)) {
    const ListedTable& size = sizes[row.oid(2)];
    tables.push_back({row.name(0), size.rows.value_or(0), size.bytes, !keyed.contains(row.oid(2))});
  }
  return tables;
}

TypeCatalog read_types(Connection& connection, std::span<const Relation> relations, Stop stop) {
  std::vector<TypeRef> types;
  for (const Relation& relation : relations) {
    for (const Attribute& attribute : relation.attributes) types.push_back(attribute.type);
  }
  return {connection, types, stop};
}

Problem missing_table(const TableName& name) {
  return {.code = "postgres.no_table",
          .summary = fmt::format("The table {} does not exist.", to_string(name)),
          .cause = "The database has no ordinary or partitioned table of that name.",
          .fix = "Create it, or correct the name in the pipeline."};
}

Problem row_security_problem(Connection& connection, const Relation& relation, Stop stop) {
  const std::string user = connection.user();
  return {.code = "postgres.row_security",
          .summary = fmt::format("Row security can hide rows of {} from Rowtide.",
                                 to_string(relation.name)),
          .cause = fmt::format("The table's policies apply to the role {}.", user),
          .fix = Provider(connection, stop)
                     .run_as_administrator(fmt::format("ALTER ROLE {} BYPASSRLS;", quote(user)))};
}

bool is_subset(std::span<const std::string> names, std::span<const std::string> others) {
  return std::ranges::all_of(
      names, [&](const std::string& name) { return std::ranges::count(others, name) > 0; });
}

}  // namespace rowtide::postgres
