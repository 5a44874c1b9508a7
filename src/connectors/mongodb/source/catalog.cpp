#include "connectors/mongodb/source/catalog.h"

#include <algorithm>
#include <utility>

#include "base/problem.h"
#include "clients/bson/whole_documents.h"
#include "model/canonical.h"

namespace rowtide::mongodb {
namespace {

bool is_servers_own(std::string_view database) {
  return database == "admin" || database == "config" || database == "local";
}

}  // namespace

std::vector<TableName> Catalog::list_tables(Stop stop) {
  const Bson databases = deployment_.database().run_as_admin(
      {{"listDatabases", 1}, {"nameOnly", true}, {"authorizedDatabases", true}}, stop);
  std::vector<TableName> tables;
  databases["databases"].for_each([&](BsonView entry) {
    const std::string database(entry["name"].text());
    if (is_servers_own(database)) return;
    const auto add = [&](BsonView collection) {
      const std::string name(collection["name"].text());
      if (!name.starts_with("system.")) tables.push_back({database, name});
    };
    deployment_.read_all(database,
                         {{"listCollections", 1},
                          {"nameOnly", true},
                          {"authorizedCollections", true},
                          {"filter", document({{"type", "collection"}})}},
                         add, stop);
  });
  return tables;
}

std::vector<ListedTable> Catalog::browse(Stop stop) {
  std::vector<ListedTable> tables = SourceCatalog::browse(stop);
  for (ListedTable& table : tables) table.rows = count(table.name, stop);
  return tables;
}

std::vector<TableSchema> Catalog::describe(std::span<const TableName> tables, Stop stop) {
  std::vector<TableSchema> schemas = read_collections(tables, stop);
  for (TableSchema& schema : schemas) schema.estimated_rows = recent_count(schema.name, stop);
  return schemas;
}

// The engine also asks about databases that the pipeline excludes, where the user may have no
// rights. So a database that refuses is left out.
std::vector<TableOutline> Catalog::outline(std::span<const TableName> tables,
                                           TableOutline::Detail /*detail*/, Stop stop) {
  std::map<std::string, std::vector<TableName>> by_database;
  for (const TableName& table : tables) by_database[table.schema].push_back(table);
  std::vector<TableOutline> outlines;
  for (const auto& [database, wanted] : by_database) {
    try {
      for (const TableSchema& table : read_collections(wanted, stop)) {
        outlines.push_back(outline_of(table));
      }
    } catch (const Error& error) {
      if (error.problem().retry == Retry::with_backoff) throw;
    }
  }
  return outlines;
}

std::vector<TableSchema> Catalog::read_collections(std::span<const TableName> tables, Stop stop) {
  std::map<std::string, std::vector<Bson>> names;
  for (const TableName& table : tables) names[table.schema].emplace_back(table.name);
  names.erase("");
  // Each shard keeps `_id` unique only among its own documents.
  const bool has_unique_ids = !deployment_.database().server(stop).is_router;
  std::vector<TableSchema> schemas;
  for (const auto& [database, wanted] : names) {
    const auto add = [&, &database = database](BsonView entry) {
      TableSchema schema{.name = {database, std::string(entry["name"].text())},
                         .columns = whole_columns(),
                         .key = {"_id"},
                         .holds_documents = true};
      if (has_unique_ids) schema.unique_keys = {schema.key};
      canonical::write_bytes(schema.revision.identity, entry["info"]["uuid"].bytes);
      schemas.push_back(std::move(schema));
    };
    const Bson filter = document({{"name", document({{"$in", array_of(wanted)}})}});
    deployment_.read_all(database, {{"listCollections", 1}, {"filter", filter}}, add, stop);
  }
  return schemas;
}

std::string Catalog::kind_of(const TableName& table, Stop stop) {
  const Bson reply = deployment_.database().run_on(
      table.schema, {{"listCollections", 1}, {"filter", document({{"name", table.name}})}}, stop);
  return std::string(reply["cursor"]["firstBatch"]["0"]["type"].text());
}

std::uint64_t Catalog::count(const TableName& table, Stop stop) {
  const Bson reply = deployment_.database().run_on(table.schema, {{"count", table.name}}, stop);
  return static_cast<std::uint64_t>(std::max<std::int64_t>(0, reply["n"].integer()));
}

// Caches counts, because describe() is polled and must not cost a command for each collection.
std::uint64_t Catalog::recent_count(const TableName& table, Stop stop) {
  const auto now = std::chrono::steady_clock::now();
  Lock lock(mutex_);
  if (now < estimates_[table].good_until) return estimates_[table].documents;
  lock.unlock();
  const std::uint64_t documents = count(table, stop);
  lock.lock();
  estimates_[table] = {documents, now + std::chrono::minutes(5)};
  return documents;
}

}  // namespace rowtide::mongodb
