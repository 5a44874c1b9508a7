#include "connectors/postgres/target/table_facts.h"

#include <algorithm>
#include <set>
#include <utility>

#include "clients/pg/text_array.h"
#include "connectors/postgres/target/deferred_key.h"

namespace rowtide::postgres {

namespace {

// A row for each table and each of its leaves, repeated for each trigger that can change a row. The
// bits of tgtype are 1 for ROW, 2 for BEFORE, 4 for INSERT, 8 for DELETE and 16 for UPDATE. A
// foreign key has triggers at both ends. TimescaleDB's own trigger changes nothing.
//
// A copy of a server has the same table identities but another start time, which tells the two
// apart. A database with a replication slot gives no start time: it may be the real source, with
// the two URLs swapped, and must then still be recognised as the source.
constexpr const char* facts_query = R"(
    SELECT t.place, t.oid, obj_description(t.oid, 'pg_class'),
           (SELECT pg_postmaster_start_time() WHERE NOT EXISTS (
              SELECT FROM pg_replication_slots WHERE database = current_database())),
           (SELECT true FROM pg_constraint WHERE conrelid = t.oid AND conname = $3::text),
           (SELECT true FROM pg_depend own,
              LATERAL (SELECT FROM pg_depend called
                       WHERE called.classid = own.classid AND called.objid = own.objid
                         AND called.refclassid::int8 = 'pg_proc'::regclass::int8 OFFSET 0) c
            WHERE own.refclassid = 'pg_class'::regclass AND own.refobjid = t.oid LIMIT 1),
           (SELECT bool_or(k.tgtype & 8 <> 0) FROM pg_trigger k WHERE k.tgrelid = t.oid
              AND (SELECT contype FROM pg_constraint WHERE oid = k.tgconstraint) = 'f'),
           g.tgname, g.tgenabled
    FROM unnest($1::text[], $2::text[]::oid[]) AS t(place, oid)
    LEFT JOIN LATERAL (
      SELECT tgname, tgenabled FROM pg_trigger
      WHERE tgrelid = t.oid AND NOT tgisinternal AND tgtype & 3 = 3 AND tgtype & 20 <> 0
        AND tgname <> 'ts_insert_blocker' OFFSET 0) g ON true)";

void read_details(Connection& connection, std::vector<TableFacts>& tables, Stop stop) {
  TextArray places;
  TextArray members;
  for (std::size_t place = 0; place < tables.size(); ++place) {
    std::set<Oid> oids{tables[place].relation.oid};
    for (const Leaf& leaf : tables[place].relation.leaves) oids.insert(leaf.oid);
    for (const Oid oid : oids) {
      places.push(Cell(std::to_string(place)));
      members.push(Cell(std::to_string(oid)));
    }
  }
  for (const Record row :
       connection.query(facts_query, {places.bytes(), members.bytes(), deferral_mark}, stop)) {
    TableFacts& table = tables.at(row.number<std::size_t>(0));
    if (row.oid(1) == table.relation.oid) {
      table.comment = row.text(2);
      table.server = row.text(3);
      table.is_key_deferred = row.flag(4);
    }
    table.calls_user_functions |= row.flag(5);
    table.foreign_keys.any |= row.cell(6).has_value();
    table.foreign_keys.incoming |= row.flag(6);
    if (row.cell(7).has_value()) table.rewriting_triggers.push_back({row.text(7), row.letter(8)});
  }
}

void settle_foreign_keys(Connection& connection, std::vector<TableFacts>& tables, bool may_keep,
                         Stop stop) {
  if (std::ranges::none_of(tables, [](const TableFacts& one) { return one.foreign_keys.any; }))
    return;
  const std::optional<std::string> refusal = refusal_of(connection, act_as_replica, stop);
  std::optional<ReferenceGraph> graph;
  if (refusal && may_keep) graph.emplace(connection, stop);
  for (TableFacts& table : tables) {
    if (!table.foreign_keys.any) continue;
    table.foreign_keys.refusal = refusal;
    if (graph) graph->place(table.relation, table.foreign_keys);
  }
}

std::vector<FactReader::Facts> read_facts(Connection& connection, std::span<const TableName> names,
                                          bool may_keep_foreign_keys, Stop stop) {
  std::vector<Relation> relations = read_relations(connection, names, stop);
  if (relations.empty()) return {};
  const auto types = std::make_shared<const TypeCatalog>(read_types(connection, relations, stop));
  std::vector<TableFacts> tables;
  tables.reserve(relations.size());
  for (Relation& relation : relations)
    tables.push_back({.relation = std::move(relation), .types = types});
  read_details(connection, tables, stop);
  settle_foreign_keys(connection, tables, may_keep_foreign_keys, stop);

  std::vector<FactReader::Facts> shared;
  shared.reserve(tables.size());
  for (TableFacts& table : tables)
    shared.push_back(std::make_shared<const TableFacts>(std::move(table)));
  return shared;
}

}  // namespace

std::vector<FactReader::Facts> FactReader::read(Connection& connection,
                                                std::span<const TableName> tables, Stop stop) {
  Lock lock(mutex_);
  const std::uint64_t alterations = alterations_;
  lock.unlock();
  std::vector<Facts> found = read_facts(connection, tables, may_keep_foreign_keys_, stop);
  lock.lock();
  for (const TableName& table : tables) remembered_.erase(table);
  if (alterations != alterations_) return found;  // One of them may be out of date already.
  for (const Facts& facts : found) remembered_[facts->relation.name] = facts;
  return found;
}

FactReader::Facts FactReader::find(Connection& connection, const TableName& table, Stop stop) {
  Lock lock(mutex_);
  if (const auto entry = remembered_.find(table); entry != remembered_.end()) {
    if (Facts facts = entry->second.lock()) return facts;
    remembered_.erase(entry);
  }
  lock.unlock();
  const std::vector<Facts> found =
      read_facts(connection, {&table, 1}, may_keep_foreign_keys_, stop);
  return found.empty() ? nullptr : found.front();
}

void FactReader::forget(const TableName& table) {
  const Lock lock(mutex_);
  remembered_.erase(table);
  ++alterations_;
}

std::optional<std::string> refusal_of(Connection& connection, const std::string& statements,
                                      Stop stop) {
  try {
    connection.run(statements, stop);
    return std::nullopt;
  } catch (const ServerError& error) {
    if (error.problem().retry == Retry::with_backoff) throw;
    return error.problem().cause;
  }
}

}  // namespace rowtide::postgres
