#include "connectors/postgres/source/parts.h"

#include <fmt/core.h>

#include <ranges>
#include <utility>

#include "connectors/postgres/source/identity.h"
#include "connectors/postgres/source/partition_bounds.h"
#include "connectors/postgres/text_array.h"

namespace rowtide::postgres {
namespace {

// ATTACH PARTITION rewrites the catalog row of each column. So a column whose row is from the very
// command that made the table's system columns shows that the table was made as a partition.
constexpr const char* nodes_query = R"(
  WITH RECURSIVE family(oid) AS (
    SELECT unnest($1::text[]::oid[])
    UNION
    SELECT i.inhparent FROM family f JOIN pg_inherits i ON i.inhrelid = f.oid)
  SELECT c.oid, coalesce(i.inhparent, 0), i.xmin, c.relnamespace,
    (SELECT min(d.xmin::text) FROM pg_depend d
     WHERE d.classid = 'pg_class'::regclass AND d.objid = c.oid
       AND d.refclassid = 'pg_namespace'::regclass),
    c.relispartition AND (
      SELECT bool_or(a.xmin = s.xmin AND a.cmin = s.cmin)
      FROM pg_attribute s JOIN pg_attribute a ON a.attrelid = s.attrelid AND a.attinhcount > 0
      WHERE s.attrelid = c.oid AND s.attnum = -1),
    pg_get_expr(c.relpartbound, 0),
    (SELECT a.attname FROM pg_partitioned_table p
       JOIN pg_attribute a ON a.attrelid = p.partrelid AND a.attnum = p.partattrs[0]
       JOIN pg_opclass o ON o.oid = p.partclass[0] AND o.opcdefault
     WHERE p.partrelid = i.inhparent
       AND p.partcollation[0] NOT IN (SELECT oid FROM pg_collation WHERE NOT collisdeterministic))
  FROM family f JOIN pg_class c ON c.oid = f.oid
    LEFT JOIN pg_inherits i ON i.inhrelid = c.oid AND c.relispartition AND NOT i.inhdetachpending)";

// SET UNLOGGED and back looks much like VACUUM FULL. But the server refuses it for a table that a
// publication lists, and it makes a new TOAST table where VACUUM FULL keeps the old one.
std::string rebuild_of(const Leaf& leaf, const Publication& publication) {
  const auto member = publication.members().find(leaf.oid);
  if (member != publication.members().end()) return std::to_string(member->second.entry);
  if (leaf.has_truncated_file) return {};
  return std::to_string(leaf.toast != 0 ? leaf.toast : leaf.file);
}

// A table's first file is numbered as the table is. A rewrite, which logs no row, gives it another.
bool has_only_logged_rows(const Leaf& leaf) {
  return leaf.file == leaf.oid || leaf.has_truncated_file;
}

}  // namespace

Hierarchy::Hierarchy(Connection& connection, std::span<const Relation> tables, Stop stop) {
  TextArray oids;
  for (const Relation& table : tables) {
    if (table.partitioned) oids.push(Cell(std::to_string(table.oid)));
    for (const Leaf& leaf : table.leaves) oids.push(Cell(oid_text(leaf)));
  }
  for (const Record row : connection.query(nodes_query, {oids.bytes()}, stop)) {
    nodes_[row.oid(0)] = {.parent = row.oid(1),
                          .attachment = row.text(2),
                          .schema = row.oid(3),
                          .tenure = row.text(4),
                          .was_made_attached = row.flag(5),
                          .bound = row.text(6),
                          .bound_column = row.text(7)};
  }
}

std::vector<Oid> Hierarchy::tables() const {
  const auto oids = nodes_ | std::views::keys;
  return {oids.begin(), oids.end()};
}

// A mark for each way in which the publication carries the table, with the path that it takes.
std::vector<std::string> Hierarchy::marks_of(Oid table, const Publication& publication) const {
  if (!publication.exists() || !publication.has_all_operations()) return {};
  const auto& members = publication.members();
  const auto own = members.find(table);
  if (own != members.end() && own->second.filtered) return {};

  std::vector<std::string> marks;
  std::string path;
  for (Oid above = table; above != 0; above = nodes_.at(above).parent) {
    const Node& node = nodes_.at(above);
    const std::size_t known = marks.size();
    const auto mark = [&](Oid entry, std::string_view tenure = "") {
      marks.push_back(fmt::format("{}.{}.{}{}", entry, publication.version(), tenure, path));
    };
    if (const auto member = members.find(above); member != members.end())
      mark(member->second.entry);
    if (const auto schema = publication.schemas().find(node.schema);
        schema != publication.schemas().end()) {
      mark(schema->second, node.tenure);
    }
    const auto& handovers = publication.note().handovers;
    if (const auto handover = handovers.find(above);
        handover != handovers.end() && own != members.end() &&
        own->second.entry <= handover->second.last_entry) {
      mark(handover->second.entry);
    }
    if (publication.has_all_tables() && above == table) mark(publication.oid());
    // The log then gives the table's changes as that ancestor's.
    const bool is_carried = marks.size() > known || publication.has_all_tables();
    if (above != table && is_carried && publication.names_changes_by_root()) return {};
    path += '/' + node.attachment;
  }
  return marks;
}

std::vector<Part> Hierarchy::parts_of(const Relation& table, const TableSchema& schema,
                                      const Publication& publication, int server_version) const {
  std::vector<Part> parts(1);
  if (table.partitioned) {
    parts.front() = {.id = std::to_string(table.oid),
                     .name = table.name,
                     .logged_by = marks_of(table.oid, publication)};
  }
  for (const Leaf& leaf : table.leaves) {
    Part part{.id = oid_text(leaf),
              .name = leaf.name,
              .attachment = leaf.attachment,
              .storage = std::to_string(leaf.file),
              .rebuild = rebuild_of(leaf, publication),
              .is_logged_from_creation = table.partitioned && has_only_logged_rows(leaf)};
    if (is_safe_to_publish(table, leaf, server_version)) {
      part.logged_by = marks_of(leaf.oid, publication);
    }
    for (Oid oid = leaf.oid; table.partitioned && oid != table.oid; oid = nodes_.at(oid).parent) {
      const Node& node = nodes_.at(oid);
      part.is_logged_from_creation &= node.was_made_attached;
      const Column* column = schema.column(node.bound_column);
      if (column == nullptr) continue;
      if (auto bounds = parse_partition_bound(node.bound, *column)) {
        part.bounds.push_back(std::move(*bounds));
      }
    }
    (leaf.oid == table.oid ? parts.front() : parts.emplace_back()) = std::move(part);
  }
  return parts;
}

}  // namespace rowtide::postgres
