#include "connectors/postgres/source/parts.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <ranges>
#include <string>
#include <utility>
#include <vector>

#include "clients/pg/text_array.h"
#include "connectors/postgres/source/eligibility.h"
#include "sdk/sql/bounds.h"

namespace rowtide::postgres {
namespace {

// ATTACH PARTITION rewrites the catalog row of each column. So if a column's row was written by the
// same command as the table's system columns, the table was created as a partition.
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
  FROM family f CROSS JOIN LATERAL (SELECT * FROM pg_class WHERE oid = f.oid OFFSET 0) c
    LEFT JOIN pg_inherits i ON i.inhrelid = c.oid AND c.relispartition AND NOT i.inhdetachpending)";

// Gives Part::rebuild. SET UNLOGGED and back loses changes, and looks much like VACUUM FULL, which
// does not. But the server refuses SET UNLOGGED for a table that a publication lists, and it makes
// a new TOAST table where VACUUM FULL keeps the old one.
std::string rebuild_of(const Leaf& leaf, const Publication& publication) {
  const auto member = publication.members().find(leaf.oid);
  if (member != publication.members().end()) return std::to_string(member->second.entry);
  if (leaf.has_truncated_file) return {};
  return std::to_string(leaf.toast != 0 ? leaf.toast : leaf.file);
}

// A table's first file has the table's OID as its number. A rewrite, which logs no rows, gives it
// another file.
bool has_only_logged_rows(const Leaf& leaf) {
  return leaf.file == leaf.oid || leaf.has_truncated_file;
}

// Absent for MINVALUE, MAXVALUE and NULL.
using BoundValue = std::optional<std::string>;

bool skip(std::string_view& text, std::string_view word) {
  if (!text.starts_with(word)) return false;
  text.remove_prefix(word.size());
  return true;
}

// The server prints a number or a boolean bare, and any other constant in quotes.
BoundValue take_value(std::string_view& text) {
  if (skip(text, "'")) {
    std::string value;
    while (!text.empty() && (!skip(text, "'") || text.starts_with('\''))) {
      value += text.front();
      text.remove_prefix(1);
    }
    return value;
  }
  const std::string_view word = text.substr(0, text.find_first_of(",)"));
  text.remove_prefix(word.size());
  if (word == "true" || word == "false") return std::string(word.substr(0, 1));
  if (word.empty() || word.find_first_not_of("0123456789.") != std::string_view::npos) return {};
  return std::string(word);
}

// Empty if `text` does not go on with a list in brackets.
std::vector<BoundValue> take_list(std::string_view& text) {
  if (!skip(text, "(")) return {};
  std::vector<BoundValue> values{take_value(text)};
  while (skip(text, ", ")) values.push_back(take_value(text));
  return skip(text, ")") ? values : std::vector<BoundValue>();
}

bool has_one_order(Kind kind) { return sql::is_number_or_date(kind) || kind == Kind::uuid; }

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
                          .schema_version = row.text(4),
                          .was_made_attached = row.flag(5),
                          .bound = row.text(6),
                          .bound_column = row.text(7)};
  }
}

std::vector<Oid> Hierarchy::tables() const {
  const auto oids = nodes_ | std::views::keys;
  return {oids.begin(), oids.end()};
}

// Gives Part::logged_by: a mark for each way in which the publication carries the table. A mark
// includes the attachments between the table and the ancestor that is published.
std::vector<std::string> Hierarchy::marks_of(Oid table, const Publication& publication) const {
  if (!publication.exists() || !publication.has_its_operations()) return {};
  // Outside one snapshot, the table may have been dropped since it was read.
  if (!nodes_.contains(table)) return {};
  const auto& members = publication.members();
  const auto own = members.find(table);
  if (own != members.end() && own->second.filtered) return {};

  std::vector<std::string> marks;
  std::string path;
  for (Oid above = table; above != 0; above = nodes_.at(above).parent) {
    const Node& node = nodes_.at(above);
    const std::size_t known = marks.size();
    const auto mark = [&](Oid entry, std::string_view schema_version = "") {
      marks.push_back(
          fmt::format("{}.{}.{}{}", entry, publication.version(), schema_version, path));
    };
    if (const auto member = members.find(above); member != members.end())
      mark(member->second.entry);
    if (const auto schema = publication.schemas().find(node.schema);
        schema != publication.schemas().end()) {
      mark(schema->second, node.schema_version);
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
                                      const Publication& publication, const Publication& inserts,
                                      int server_version) const {
  std::vector<Part> parts(1);
  if (table.partitioned) {
    parts.front() = {.id = std::to_string(table.oid),
                     .name = table.name,
                     .logged_by = marks_of(table.oid, publication)};
  }
  for (const Leaf& leaf : table.leaves) {
    Part part{
        .id = oid_text(leaf),
        .name = leaf.name,
        .attachment = leaf.attachment,
        .storage = std::to_string(leaf.file),
        .rebuild = rebuild_of(leaf, inserts.members().contains(leaf.oid) ? inserts : publication),
        .is_logged_from_creation = table.partitioned && has_only_logged_rows(leaf)};
    if (is_safe_to_publish(table, leaf, server_version)) {
      part.logged_by = marks_of(leaf.oid, publication);
    } else if (hides_edits(table, leaf)) {
      part.logged_by = marks_of(leaf.oid, inserts);
      if (part.logged_by.empty() && !publication.is_managed())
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

std::vector<const Relation*> Hierarchy::uncarried(std::span<const Relation* const> tables,
                                                  const Publication& publication) const {
  std::vector<const Relation*> found;
  std::ranges::copy_if(tables, std::back_inserter(found), [&](const Relation* table) {
    return std::ranges::any_of(publication.leaves_of(*table), [&](const Leaf* leaf) {
      return marks_of(leaf->oid, publication).empty();
    });
  });
  return found;
}

std::vector<const Relation*> Hierarchy::needing_inserts(std::span<const Relation* const> reloaded,
                                                        const Publication& publication) const {
  std::vector<const Relation*> found;
  std::ranges::copy_if(reloaded, std::back_inserter(found), [&](const Relation* table) {
    return std::ranges::any_of(table->leaves, [&](const Leaf& leaf) {
      return hides_edits(*table, leaf) &&
             (publication.is_managed() || marks_of(leaf.oid, publication).empty());
    });
  });
  return found;
}

std::optional<ColumnBounds> parse_partition_bound(std::string_view bound, const Column& column) {
  const Type& type = column.type;
  if (type.array) return std::nullopt;
  ColumnBounds bounds{.column = column.id};
  if (skip(bound, "FOR VALUES IN ")) {
    // An extension's text type, such as citext, may treat different strings as equal.
    const bool is_plain_text =
        type.kind == Kind::text && !type.padded &&
        (type.user_types.empty() || type.user_types.front().form != UserType::Form::extension);
    if (!has_one_order(type.kind) && type.kind != Kind::boolean && !is_plain_text)
      return std::nullopt;
    for (BoundValue& value : take_list(bound)) {
      if (!value) return std::nullopt;
      bounds.values.push_back(std::move(*value));
    }
    return bounds.values.empty() ? std::nullopt : std::optional(bounds);
  }
  if (!has_one_order(type.kind) || !skip(bound, "FOR VALUES FROM ")) return std::nullopt;
  const std::vector<BoundValue> from = take_list(bound);
  const std::vector<BoundValue> to =
      skip(bound, " TO ") ? take_list(bound) : std::vector<BoundValue>();
  if (from.empty() || to.empty() || (!from.front() && !to.front())) return std::nullopt;
  bounds.least = from.front();
  bounds.end = to.front();
  // With several key columns, the first can equal the upper bound.
  bounds.includes_end = to.size() > 1;
  return bounds;
}

}  // namespace rowtide::postgres
