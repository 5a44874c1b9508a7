#include "clients/mysql/catalog.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "clients/mysql/dialect.h"

namespace rowtide::mysql {
namespace {

Rows about_table(Connection& connection, const TableName& name, std::string_view selection,
                 std::string_view order, Stop stop) {
  return connection.query(fmt::format("SELECT {} WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {}{}",
                                      selection, literal(name.schema), literal(name.name), order),
                          stop);
}

std::string text_of(Cell cell) { return std::string(cell.value()); }

std::optional<std::string> default_as_sql(Cell given, const CatalogColumn& column,
                                          const Traits& traits) {
  if (given.is_null()) return std::nullopt;
  std::string text = text_of(given);
  if (traits.quotes_defaults) return text == "NULL" ? std::nullopt : std::optional(text);
  const bool is_now = column.type.form == ColumnType::Form::datetime &&
                      absl::StartsWithIgnoreCase(text, "current_timestamp");
  if (is_now || column.type.form == ColumnType::Form::bit) return text;
  return column.extra.contains("default_generated") ? '(' + text + ')' : literal(text);
}

}  // namespace

std::vector<CatalogColumn> read_columns(Connection& connection, const TableName& name, Stop stop) {
  const std::string_view selection =
      "COLUMN_NAME, COLUMN_TYPE, IS_NULLABLE, CHARACTER_SET_NAME, COLLATION_NAME, EXTRA, "
      "COLUMN_COMMENT, COLUMN_DEFAULT FROM information_schema.COLUMNS";
  std::vector<CatalogColumn> columns;
  for (const Row row :
       about_table(connection, name, selection, " ORDER BY ORDINAL_POSITION", stop)) {
    CatalogColumn column{.name = text_of(row[0]),
                         .type = parse_type(row[1].value()),
                         .nullable = row[2].value() == "YES",
                         .extra = absl::AsciiStrToLower(text_of(row[5])),
                         .comment = text_of(row[6])};
    if (column.type.has_collation()) {
      column.character_set = row[3].value();
      column.collation = row[4].value();
    }
    column.default_value = default_as_sql(row[7], column, connection.dialect().traits());
    columns.push_back(std::move(column));
  }
  return columns;
}

bool CatalogColumn::is_computed() const {
  return extra.contains(" generated") || extra.contains("computed");
}

const CatalogColumn* CatalogTable::column(std::string_view name) const {
  const auto found = std::ranges::find(columns, name, &CatalogColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

bool CatalogTable::is_indexed(const std::string& column_name) const {
  return std::ranges::any_of(indexes, [&](const Index& index) {
    return std::ranges::binary_search(index.columns, column_name);
  });
}

bool has_database(Connection& connection, const std::string& name, Stop stop) {
  const std::string query =
      "SELECT SCHEMA_NAME FROM information_schema.SCHEMATA WHERE SCHEMA_NAME = " + literal(name);
  return !connection.query(query, stop).empty();
}

bool has_table(Connection& connection, const TableName& name, Stop stop) {
  return !about_table(connection, name, "TABLE_NAME FROM information_schema.TABLES", "", stop)
              .empty();
}

std::optional<CatalogTable> read_table(Connection& connection, const TableName& name, Stop stop) {
  const std::string selection =
      fmt::format("TABLE_TYPE, {}, TABLE_COMMENT FROM information_schema.TABLES",
                  connection.dialect().traits().storage_column);
  const Rows found = about_table(connection, name, selection, "", stop);
  if (found.empty()) return std::nullopt;
  return CatalogTable{.is_view = found[0][0].value().ends_with("VIEW"),
                      .storage = text_of(found[0][1]),
                      .comment = text_of(found[0][2]),
                      .columns = read_columns(connection, name, stop),
                      .indexes = read_indexes(connection, name, stop)};
}

std::vector<Index> read_indexes(Connection& connection, const TableName& name, Stop stop) {
  const std::string_view selection =
      "INDEX_NAME, INDEX_TYPE, NON_UNIQUE, COLUMN_NAME, SUB_PART "
      "FROM information_schema.STATISTICS";
  // SingleStore can list a shard key under the name of the primary key.
  std::map<std::pair<std::string, bool>, Index> by_name;
  for (const Row row : about_table(connection, name, selection, "", stop)) {
    const bool is_unique = row[2].value() == "0" && row[1].value() != "SHARD";
    Index& index = by_name[{text_of(row[0]), is_unique}];
    index.name = row[0].value();
    index.is_unique = is_unique;
    index.on_prefix |= row[4].has_value();
    const auto place = std::ranges::lower_bound(index.columns, row[3].value());
    if (place == index.columns.end() || *place != row[3].value()) {
      index.columns.insert(place, text_of(row[3]));
    }
  }
  std::vector<Index> indexes;
  indexes.reserve(by_name.size());
  for (auto& entry : by_name) indexes.push_back(std::move(entry.second));
  return indexes;
}

}  // namespace rowtide::mysql
