#include "connectors/postgres/source/router.h"

#include <absl/strings/numbers.h>

#include <algorithm>
#include <chrono>
#include <ranges>

#include "clients/pg/text_array.h"
#include "connectors/postgres/source/transactions.h"

namespace rowtide::postgres {
namespace {

// Gives a row for the relation and one for each of its ancestors, all with the current snapshot. A
// dropped relation gives one row with NULLs. The last field says whether the transaction is older
// than the relation's column entries, which a detach rewrites.
constexpr const char* ancestry_query = R"(
  WITH RECURSIVE above(oid) AS (
    SELECT $1::text::oid UNION SELECT inhparent FROM above JOIN pg_inherits ON inhrelid = above.oid)
  SELECT pg_current_snapshot(), c.oid, n.nspname, c.relname,
    (SELECT age($2::text::xid) >= min(age(xmin)) FROM pg_attribute WHERE attrelid = $1::text::oid)
  FROM above LEFT JOIN pg_class c USING (oid) LEFT JOIN pg_namespace n ON n.oid = c.relnamespace)";

// Gives the snapshot in a row of its own.
constexpr const char* lone_tables_query = R"(
SELECT 0::oid, pg_current_snapshot()::text, ''
UNION ALL
SELECT c.oid, w.schema, w.name FROM unnest($1::text[], $2::text[]) AS w(schema, name)
JOIN pg_namespace n ON n.nspname = w.schema
JOIN pg_class c ON c.relnamespace = n.oid AND c.relname = w.name
WHERE NOT EXISTS (SELECT FROM pg_inherits WHERE inhrelid = c.oid))";

constexpr const char* altering_query = R"(
  SELECT FROM pg_locks own JOIN pg_locks held USING (virtualtransaction)
  WHERE own.transactionid = $1::text::xid AND own.granted AND held.locktype = 'relation'
    AND held.mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock'))";

// The server gives up on a stream that is silent for a minute.
constexpr std::chrono::seconds longest_wait{30};

}  // namespace

void KnownParts::learn(const TableSchema& table) {
  const std::vector<Part>& parts = table.revision.parts;
  // A schema that was saved in store format 2 lists no parts, and one from another system has no
  // OIDs.
  Oid root = 0;
  const std::string& identity = table.revision.identity;
  if (!absl::SimpleAtoi(identity.substr(identity.rfind('/') + 1), &root)) return;
  learn(root, {table.name, root});
  for (const Part& part : parts) learn(parse_number<Oid>(part.id), {table.name, root});
  if (parts.empty() || parts.front().holds_rows()) return;
  const Lock lock(mutex_);
  std::set<std::string>& columns = columns_of_partitioned_[table.name] = {};
  for (const Column& column : table.columns) {
    if (!column.generated) columns.insert(column.name);
  }
}

void KnownParts::learn(Oid part, const Owner& owner) {
  const Lock lock(mutex_);
  owners_[part].insert(owner);
}

std::set<KnownParts::Owner> KnownParts::owners_of(Oid part) const {
  const Lock lock(mutex_);
  const auto found = owners_.find(part);
  return found == owners_.end() ? std::set<Owner>() : found->second;
}

std::vector<TableName> KnownParts::tables_like(const Layout& layout) const {
  std::set<std::string> logged;
  for (const LayoutColumn& column : layout) logged.insert(column.name);
  const Lock lock(mutex_);
  std::vector<TableName> tables;
  for (const auto& [table, columns] : columns_of_partitioned_) {
    if (columns == logged) tables.push_back(table);
  }
  return tables;
}

CatalogRouter::CatalogRouter(ConnectionPool& catalog, KnownParts& known,
                             std::span<const TableName> tables)
    : catalog_(catalog), known_(known) {
  for (std::size_t index = 0; index < tables.size(); ++index) tables_[tables[index]] = index;
}

// A backlog that touches many tables would otherwise cost a query for each, after every watermark.
std::optional<TableName> CatalogRouter::lone_name(std::uint32_t relation, std::uint32_t transaction,
                                                  Stop stop) {
  const auto was_seen = [&] { return lone_tables_saw_ && lone_tables_saw_({.id = transaction}); };
  if (!was_seen() && --misses_until_reading_ == 0) {
    misses_until_reading_ = 16 + tables_.size() / 10;
    const auto names = tables_ | std::views::keys;
    const Result found = catalog_.lease(stop)->query(
        lone_tables_query,
        {TextArray::of(names, &TableName::schema), TextArray::of(names, &TableName::name)}, stop);
    lone_tables_.clear();
    for (const Record row : found) {
      if (row.oid(0) == 0) {
        lone_tables_saw_ = visibility_in(row.text(1));
      } else {
        lone_tables_[row.oid(0)] = row.name(1);
      }
    }
  }
  const auto found = lone_tables_.find(relation);
  if (found == lone_tables_.end() || !was_seen()) return std::nullopt;
  const auto is_itself = [&](const KnownParts::Owner& owner) {
    return owner == KnownParts::Owner(found->second, relation);
  };
  return std::ranges::all_of(known_.owners_of(relation), is_itself) ? std::optional(found->second)
                                                                    : std::nullopt;
}

// A commit is in the log before the catalog shows it, and long before if it waits for a standby. So
// if the transaction has altered a table, this waits until it is visible.
Result CatalogRouter::read_ancestry(std::uint32_t relation, std::uint32_t transaction, Stop stop) {
  const std::string id = std::to_string(transaction);
  const auto ask = [&] {
    return catalog_.lease(stop)->query(ancestry_query, {std::to_string(relation), id}, stop);
  };
  Result ancestry = ask();
  if (visibility_in(ancestry.front().text(0))({.id = transaction})) return ancestry;
  if (!catalog_.lease(stop)->query(altering_query, {id}, stop).empty()) {
    await_transactions(catalog_, std::vector<std::uint64_t>{transaction}, fail_after(longest_wait),
                       stop);
  }
  return ask();
}

// Empty for a partitioned table, whose partitions have no columns of their own.
std::vector<std::string> CatalogRouter::columns_for_child(Oid root, Stop stop) {
  std::vector<std::string> columns;
  for (const Record row : catalog_.lease(stop)->query(
           R"(SELECT attname FROM pg_class c JOIN pg_attribute ON attrelid = c.oid
              WHERE c.oid = $1::text::oid AND relkind = 'r' AND attnum > 0 AND NOT attisdropped)",
           {std::to_string(root)}, stop)) {
    columns.push_back(row.text(0));
  }
  return columns;
}

Router::Route CatalogRouter::route(std::uint32_t relation, const TableName& logged_name,
                                   const Layout& layout, std::uint32_t transaction, Stop stop) {
  Route route;
  // The log gives the name that the relation had at the time. For its ancestors, only the present
  // names are known.
  const auto place = [&](const TableName& name, Oid root, bool has_name) {
    const auto table = tables_.find(name);
    if (table == tables_.end() ||
        std::ranges::count(route.placements, table->second, &Placement::table) > 0) {
      return;
    }
    known_.learn(relation, {name, root});
    route.placements.push_back(
        {table->second, root, root == relation ? name == logged_name : has_name});
    if (root != relation) route.placements.back().columns = columns_for_child(root, stop);
  };

  if (lone_name(relation, transaction, stop) == logged_name) {
    place(logged_name, relation, /*has_name=*/true);
    return route;
  }
  const Result ancestry = read_ancestry(relation, transaction, stop);
  const bool is_gone = !ancestry.front().cell(1).has_value();
  for (const Record row : ancestry) {
    if (!row.cell(1).has_value()) continue;
    place(row.name(2), row.oid(1), /*has_name=*/true);
    for (const auto& [name, root] : known_.owners_of(row.oid(1))) {
      if (root == row.oid(1)) place(name, root, /*has_name=*/false);
    }
  }
  if (is_gone || ancestry.front().flag(4)) {
    for (const auto& [name, root] : known_.owners_of(relation))
      place(name, root, /*has_name=*/true);
  }
  place(logged_name, relation, /*has_name=*/true);

  if (!is_gone || !route.placements.empty()) return route;
  for (const TableName& name : known_.tables_like(layout)) {
    if (const auto table = tables_.find(name); table != tables_.end())
      route.doubted.push_back(table->second);
  }
  return route;
}

bool CatalogRouter::covers_table(std::uint32_t root, std::span<const std::uint32_t> relations,
                                 Stop stop) {
  const Result leaves = catalog_.lease(stop)->query(
      R"(WITH RECURSIVE below(oid) AS (
           SELECT $1::text::oid UNION SELECT inhrelid FROM below JOIN pg_inherits ON inhparent = below.oid)
         SELECT oid FROM below JOIN pg_class USING (oid)
         WHERE relkind <> 'p' AND relpersistence <> 't')",
      {std::to_string(root)}, stop);
  const std::set<std::uint32_t> emptied(relations.begin(), relations.end());
  for (const Record row : leaves) {
    if (!emptied.contains(row.oid(0))) return false;
  }
  return !leaves.empty() || emptied.contains(root);
}

}  // namespace rowtide::postgres
