#include "connectors/singlestore/source/catalog.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <map>
#include <utility>

#include "connectors/singlestore/source/types.h"
#include "sdk/sql/text.h"

namespace rowtide::singlestore {
namespace {

using mysql::literal;

// The catalog has no column ids, so an id is a hash of the name. Ids are stored, so the hash must
// not change.
int column_id(const std::vector<Column>& others, const std::string& name) {
  for (XXH32_hash_t seed = 0;; ++seed) {
    const int id = static_cast<int>(XXH32(name.data(), name.size(), seed) >> 1);
    if (id != 0 && std::ranges::count(others, id, &Column::id) == 0) return id;
  }
}

void add_column(std::vector<Column>& columns, Column column) {
  column.id = column_id(columns, column.name);
  column.type_tag = column.type.native;
  columns.push_back(std::move(column));
}

std::string constant_default(const Type& type, std::string_view shown) {
  if (shown.starts_with("b'") && type.native.starts_with("bit")) {
    const std::uint64_t bits = std::stoull(std::string(shown.substr(2)), nullptr, 2);
    if (type.kind == Kind::boolean) return bits == 0 ? "f" : "t";
    return std::to_string(bits);
  }
  std::string scratch;
  return std::string(Codec(type).decode(shown, scratch));
}

// From COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, EXTRA and COLUMN_DEFAULT.
Column catalog_column(Row row) {
  const std::string extra = absl::AsciiStrToLower(std::string(row[3].value()));
  Column column{.name = std::string(row[0].value()),
                .type = source_type(row[1].value()),
                .nullable = row[2].value() == "YES",
                .generated = extra.contains("computed")};
  const std::string shown(row[4].value());
  const bool is_now = column.type.kind == Kind::timestamp &&
                      (absl::StartsWithIgnoreCase(shown, "current_timestamp") ||
                       absl::StartsWithIgnoreCase(shown, "now"));
  column.computes_default = is_now || extra.contains("auto_increment");
  if (row[4].has_value() && !is_now) column.default_value = constant_default(column.type, shown);
  column.backfilled = !column.nullable || column.computes_default || column.default_value;
  return column;
}

void add_internal_id(TableSchema& table) {
  std::string name = "internalId";
  const auto is_namesake = [&](const Column& own) {
    return absl::EqualsIgnoreCase(own.name, name);
  };
  while (std::ranges::any_of(table.columns, is_namesake)) name += '_';
  table.columns.update([&](std::vector<Column>& columns) {
    add_column(columns,
               {.name = name, .type = internal_id_type(), .nullable = false, .backfilled = true});
  });
  table.unique_keys.push_back({name});
  if (table.key.empty()) table.key = {name};
}

// `tables` are all of one database.
std::map<std::string, TableSchema, std::less<>> describe_together(Connection& connection,
                                                                  std::span<const TableName> tables,
                                                                  Stop stop) {
  const std::string& database = tables.front().schema;
  const std::string among =
      fmt::format("TABLE_SCHEMA = {} AND TABLE_NAME IN ({})", literal(database),
                  sql::list(tables, [](const TableName& table) { return literal(table.name); }));
  const auto read = [&](std::string_view selection, std::string_view rest) {
    return connection.query(
        fmt::format("SELECT TABLE_NAME, {} WHERE {} {}", selection, among, rest), stop);
  };

  std::map<std::string, TableSchema, std::less<>> found;
  for (const Row row :
       read("CREATE_TIME FROM information_schema.TABLES", "AND TABLE_TYPE = 'BASE TABLE'")) {
    const std::string name(row[0].value());
    found[name] = {.name = {database, name},
                   .revision = {.identity = fmt::format("created {}", row[1].value())},
                   .tracks_renames = false};
  }
  std::map<TableSchema*, std::vector<Column>> columns;
  for (const Row row : read("COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, EXTRA, COLUMN_DEFAULT "
                            "FROM information_schema.COLUMNS",
                            "ORDER BY ORDINAL_POSITION")) {
    const auto table = found.find(row[0].value());
    if (table != found.end()) add_column(columns[&table->second], catalog_column(row.subspan(1)));
  }
  for (auto& [table, its_columns] : columns) table->columns = std::move(its_columns);
  for (const Row row : read("COLUMN_NAME FROM information_schema.STATISTICS",
                            "AND INDEX_NAME = 'PRIMARY' ORDER BY SEQ_IN_INDEX")) {
    const auto table = found.find(row[0].value());
    if (table == found.end() || std::ranges::count(table->second.key, row[1].value()) > 0) continue;
    table->second.key.emplace_back(row[1].value());
  }
  return found;
}

class SingleStoreSourceCatalog final : public SourceCatalog {
 public:
  explicit SingleStoreSourceCatalog(Server& server) : server_(server) {}

  std::vector<TableName> list_tables(Stop stop) override {
    std::vector<TableName> tables;
    const Rows found = server_.lease(stop)->query(
        "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES "
        "WHERE TABLE_TYPE = 'BASE TABLE' "
        "AND TABLE_SCHEMA NOT IN ('information_schema', 'memsql', 'cluster')",
        stop);
    for (const Row row : found) {
      tables.push_back({std::string(row[0].value()), std::string(row[1].value())});
    }
    std::ranges::sort(tables);
    return tables;
  }

  std::vector<TableSchema> describe(std::span<const TableName> tables, Stop stop) override {
    return describe_tables(server_, *server_.lease(stop), tables, stop);
  }

  std::optional<Type> logged_type(const std::string& type_tag, Stop /*stop*/) override {
    return type_tag == internal_id_type().native ? internal_id_type() : source_type(type_tag);
  }

 private:
  Server& server_;
};

}  // namespace

std::unique_ptr<SourceCatalog> make_source_catalog(Server& server) {
  return std::make_unique<SingleStoreSourceCatalog>(server);
}

std::vector<TableSchema> describe_tables(Server& server, Connection& connection,
                                         std::span<const TableName> tables, Stop stop) {
  std::map<std::string, std::vector<TableName>> by_database;
  for (const TableName& table : tables) by_database[table.schema].push_back(table);

  std::vector<TableSchema> described;
  for (const auto& [database, wanted] : by_database) {
    for (auto& [name, table] : describe_together(connection, wanted, stop)) {
      // A table that was dropped between the queries has no columns. The catalog may also match a
      // name in another letter case.
      if (table.columns.empty() || std::ranges::count(wanted, table.name) == 0) continue;
      if (!table.key.empty()) table.unique_keys.push_back(table.key);
      if (table.key.empty() || server.settings().flag("internal_id")) add_internal_id(table);
      table.identity_as_target = mysql::address_of(server.endpoint().hosts.front());
      described.push_back(std::move(table));
    }
  }
  return described;
}

std::optional<TableSchema> describe_table(Server& server, Connection& connection,
                                          const TableName& table, Stop stop) {
  std::vector<TableSchema> found = describe_tables(server, connection, {&table, 1}, stop);
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

std::vector<std::string> changeable_key_columns(Connection& connection, const TableSchema& table,
                                                Stop stop) {
  if (is_internal_id(*table.column(table.key.front()))) return {};
  std::vector<std::string> columns = table.key;
  for (const Row row : connection.query(
           fmt::format("SELECT COLUMN_NAME FROM information_schema.STATISTICS "
                       "WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {} AND INDEX_TYPE = 'SHARD'",
                       literal(table.name.schema), literal(table.name.name)),
           stop)) {
    std::erase(columns, row[0].value());
  }
  return columns;
}

bool is_in_identity(const TableSchema& table, const Column& column) {
  return is_internal_id(column) || std::ranges::count(table.key, column.name) > 0;
}

}  // namespace rowtide::singlestore
