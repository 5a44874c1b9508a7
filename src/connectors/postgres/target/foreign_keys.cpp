#include "connectors/postgres/target/foreign_keys.h"

#include <fmt/core.h>

#include <utility>

#include "clients/pg/text_array.h"

namespace rowtide::postgres {

namespace {

constexpr const char* foreign_key_violation = "23503";
constexpr const char* restrict_violation = "23001";

constexpr const char* edges_query = R"(
    SELECT k.child, k.parent, pn.nspname, p.relname, rn.nspname, r.relname, k.condeferrable
    FROM (SELECT coalesce(pg_partition_root(conrelid)::oid, conrelid) AS child,
                 coalesce(pg_partition_root(confrelid)::oid, confrelid) AS parent,
                 confrelid, condeferrable
          FROM pg_constraint WHERE contype = 'f') k
    JOIN pg_class p ON p.oid = k.confrelid JOIN pg_namespace pn ON pn.oid = p.relnamespace
    JOIN pg_class r ON r.oid = k.parent JOIN pg_namespace rn ON rn.oid = r.relnamespace
    WHERE k.child <> k.parent)";

// No index leads from a table to the constraints that refer to it, but each of those has a trigger
// on it. 8 is the bit of tgtype for DELETE.
constexpr const char* referenced_query = R"(
    SELECT FROM pg_trigger g
    WHERE g.tgrelid = ANY($1::text[]::oid[]) AND g.tgtype & 8 <> 0
      AND (SELECT contype FROM pg_constraint WHERE oid = g.tgconstraint) = 'f' LIMIT 1)";

// Whether a delete from these tables can reach other rows, how many rows this session has deleted
// or updated here and there, and whether the server is counting. Counts need no right on a table.
constexpr const char* reach_query = R"(
    WITH RECURSIVE reached(oid) AS (
      SELECT g.tgconstrrelid FROM pg_trigger g
      WHERE g.tgrelid = ANY($1::text[]::oid[]) AND g.tgtype & 8 <> 0
        AND (SELECT confdeltype FROM pg_constraint WHERE oid = g.tgconstraint) IN ('c', 'n', 'd')
      UNION SELECT inhrelid FROM reached JOIN pg_inherits ON inhparent = reached.oid)
    SELECT EXISTS (TABLE reached),
           coalesce(sum(pg_stat_get_xact_tuples_deleted(oid) + pg_stat_get_xact_tuples_updated(oid)), 0),
           current_setting('track_counts')::bool
    FROM (TABLE reached UNION SELECT unnest($1::text[]::oid[])) AS counted)";

}  // namespace

ReferenceGraph::ReferenceGraph(Connection& connection, Stop stop) {
  for (const Record row : connection.query(edges_query, Row(), stop))
    edges_.emplace(row.oid(0), Edge{row.oid(1), {row.name(2), row.name(4)}, row.flag(6)});
  for (const Record row : connection.query("SELECT oid, pg_partition_root(oid)::oid FROM pg_class "
                                           "WHERE relispartition AND relkind IN ('r', 'p')",
                                           Row(), stop)) {
    if (row.cell(1).has_value()) roots_[row.oid(0)] = row.oid(1);
  }
  break_cycles();
  assign_depths();
}

bool ReferenceGraph::leads_to(Oid from, Oid to) const {
  std::set<Oid> seen;
  for (std::vector<Oid> next{from}; !next.empty();) {
    const auto [first, last] = edges_.equal_range(next.back());
    next.pop_back();
    for (auto edge = first; edge != last; ++edge) {
      if (edge->second.parent == to) return true;
      if (seen.insert(edge->second.parent).second) next.push_back(edge->second.parent);
    }
  }
  return false;
}

// A deferrable key in a cycle is checked at the commit, so it has no say in the order of writes.
void ReferenceGraph::break_cycles() {
  std::set<std::pair<Oid, Oid>> cyclic;
  for (const auto& [child, edge] : edges_) {
    if (!edge.is_deferrable || !leads_to(edge.parent, child)) continue;
    cyclic.emplace(child, edge.parent);
    in_cycle_.insert({child, edge.parent});
  }
  std::erase_if(edges_, [&](const auto& one) {
    return one.second.is_deferrable && cyclic.contains({one.first, one.second.parent});
  });
}

// A table in a cycle that is left, or below one, gets no depth.
void ReferenceGraph::assign_depths() {
  std::multimap<Oid, Oid> children;
  std::map<Oid, std::size_t> unplaced_parents;
  for (const auto& [child, edge] : edges_) {
    children.emplace(edge.parent, child);
    ++unplaced_parents[child];
    unplaced_parents.try_emplace(edge.parent, 0);
  }
  std::vector<Oid> level;
  for (const auto& [table, count] : unplaced_parents) {
    if (count == 0) level.push_back(table);
  }
  for (int depth = 0; !level.empty(); ++depth) {
    for (const Oid table : std::exchange(level, {})) {
      depths_[table] = depth;
      const auto [first, last] = children.equal_range(table);
      for (auto child = first; child != last; ++child) {
        if (--unplaced_parents[child->second] == 0) level.push_back(child->second);
      }
    }
  }
}

void ReferenceGraph::place(const Relation& relation, ForeignKeys& keys) const {
  const Oid table = roots_.contains(relation.oid) ? roots_.at(relation.oid) : relation.oid;
  std::set<TableName> parents;
  const auto [first, last] = edges_.equal_range(table);
  for (auto edge = first; edge != last; ++edge)
    parents.insert(edge->second.names.begin(), edge->second.names.end());
  const bool has_depth = depths_.contains(table);
  keys.are_kept = true;
  keys.references = {.parents = {parents.begin(), parents.end()},
                     .depth = has_depth ? depths_.at(table) : 0,
                     .is_referenced = keys.incoming};
  keys.is_in_hard_cycle = !has_depth && leads_to(table, table);
  keys.is_in_cycle = keys.is_in_hard_cycle || in_cycle_.contains(table);
}

CascadeGuard::CascadeGuard(const Relation& relation)
    : name_(relation.name), leaves_(TextArray::of(relation.leaves, oid_text)) {}

bool CascadeGuard::is_referenced(Connection& connection, Stop stop) const {
  return !connection.query(referenced_query, {leaves_}, stop).empty();
}

void CascadeGuard::forbid_cascade(Connection& connection,
                                  const std::function<std::size_t()>& remove, Stop stop) const {
  const auto before = connection.query(reach_query, {leaves_}, stop).front().number<std::size_t>(1);
  const std::size_t removed = remove();
  if (removed == 0) return;
  const Result result = connection.query(reach_query, {leaves_}, stop);
  const Record after = result.front();
  if (!after.flag(0)) return;
  if (!after.flag(2)) {
    throw Error({.code = "postgres.foreign_keys",
                 .summary = fmt::format("Rowtide cannot tell whether a delete from {} cascades.",
                                        to_string(name_)),
                 .cause = "track_counts is off on the target.",
                 .fix = "Set track_counts = on, which is the default."});
  }
  if (after.number<std::size_t>(1) <= before + removed) return;
  throw ServerError(
      {.sqlstate = foreign_key_violation,
       .message = fmt::format("a delete from {} would cascade to rows that still refer to it",
                              to_string(name_))},
      "the target");
}

bool breaks_foreign_key(const ServerError& error) {
  return error.is(foreign_key_violation) || error.is(restrict_violation);
}

}  // namespace rowtide::postgres
