#include "connectors/mongodb/source/catalog.h"

#include <fmt/core.h>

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

Problem too_many_fields(const TableName& table) {
  return {.code = "mongodb.too_many_fields",
          .summary = fmt::format("The documents of {} have more than {} different fields.",
                                 to_string(table), most_columns),
          .cause = "Each top-level field becomes a column.",
          .fix =
              "Move such fields into a subdocument, or send the documents whole, to MongoDB or "
              "Kafka."};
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

std::vector<TableSchema> Catalog::describe(std::span<const TableName> tables, Stop stop) {
  std::vector<TableSchema> schemas = read_collections(tables, stop);
  for (TableSchema& schema : schemas) schema.estimated_rows = recent_count(schema.name, stop);
  return schemas;
}

// It is also asked about databases that the pipeline excludes, where the user may have no rights.
std::vector<TableOutline> Catalog::outline(std::span<const TableName> tables, Stop stop) {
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

// describe() is polled, and must not cost a command for each collection.
std::uint64_t Catalog::recent_count(const TableName& table, Stop stop) {
  const auto now = std::chrono::steady_clock::now();
  std::unique_lock lock(mutex_);
  if (now < estimates_[table].good_until) return estimates_[table].documents;
  lock.unlock();
  const std::uint64_t documents = count(table, stop);
  lock.lock();
  estimates_[table] = {documents, now + std::chrono::minutes(5)};
  return documents;
}

std::vector<Column> Catalog::infer_columns(const TableSchema& table, std::span<const Column> known,
                                           std::span<const std::string> wanted, Stop stop) {
  const bool is_known = !known.empty() && form_of(known.front());
  Fields fields = is_known ? Fields(known) : sample(table.name, stop);
  fields.adopt(deployment_.met_fields().of(table));
  for (const std::string& name : wanted) {
    if (!fields.has(name)) look_for(name, table, fields, stop);
  }
  if (fields.is_overfull()) throw Error(too_many_fields(table.name));

  const std::vector<std::string> listed = deployment_.settings().list("json_fields");
  fields.make_json([&](const std::string& name) {
    const std::string path = table.name.name + '.' + name;
    return std::ranges::any_of(listed, [&](const std::string& item) {
      return item == path || item == table.name.schema + '.' + path;
    });
  });
  return fields.columns();
}

// Not a random one, so that `plan` shows the columns that `run` makes. The two ends mostly are the
// oldest documents and the newest.
Fields Catalog::sample(const TableName& table, Stop stop) {
  const std::int64_t size = deployment_.settings().integer("sample_size");
  Fields fields;
  for (const auto& [direction, limit] : {std::pair(1, size - size / 2), std::pair(-1, size / 2)}) {
    if (limit == 0) continue;
    deployment_.read_all(
        table.schema,
        {{"find", table.name}, {"sort", document({{"_id", direction}})}, {"limit", limit}},
        [&](BsonView found) { fields.note_document(found); }, stop);
  }
  return fields;
}

// A field may stay absent for good, so the search is bounded and made once. One that it misses gets
// its column when a read meets it.
void Catalog::look_for(const std::string& field, const TableSchema& table, Fields& fields,
                       Stop stop) {
  constexpr std::int64_t most_searched = 100'000;
  if (field.starts_with('$') || field.contains('.')) return;  // No query can name it.
  const std::pair search(table.revision.identity, field);
  if (const std::lock_guard lock(mutex_); not_found_.contains(search)) return;
  const Bson has_value = document({{field, document({{"$ne", nullptr}})}});
  const std::vector<Bson> stages{document({{"$limit", most_searched}}),
                                 document({{"$match", has_value}}), document({{"$limit", 1}})};
  deployment_.read_all(
      table.name.schema,
      {{"aggregate", table.name.name}, {"pipeline", array_of(stages)}, {"cursor", document({})}},
      [&](BsonView found) { fields.note(field, found[field]); }, stop);
  const std::lock_guard lock(mutex_);
  if (!fields.has(field)) not_found_.insert(search);
}

}  // namespace rowtide::mongodb
