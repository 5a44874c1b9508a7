#include "connectors/redshift/catalog.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <map>

#include "connectors/redshift/quoting.h"

namespace rowtide::redshift {
namespace {

ColumnType catalog_type(const std::string& word, const std::string& length,
                        const std::string& precision, const std::string& scale) {
  ColumnType type = parse_type(word);
  if (type.kind == Kind::decimal) {
    return parse_type(fmt::format("{}({},{})", word, precision, scale));
  }
  if (type.bytes == 0) return type;
  return parse_type(fmt::format("{}({})", word, length.empty() || length == "-1" ? "max" : length));
}

}  // namespace

const CatalogColumn* CatalogTable::column(const std::string& name) const {
  const auto found = std::ranges::find(columns, name, &CatalogColumn::name);
  return found == columns.end() ? nullptr : &*found;
}

// An interleaved sort key numbers its columns with alternating signs.
TableKeys read_table_keys(Connection& connection, const TableName& name, Stop stop) {
  const std::string query = fmt::format(
      "SELECT column_name, distkey, sortkey FROM svv_redshift_columns "
      "WHERE database_name = {} AND schema_name = {} AND table_name = {} ORDER BY abs(sortkey)",
      literal(connection.database()), literal(name.schema), literal(name.name));
  TableKeys keys;
  for (const Record column : connection.run(query, stop)) {
    if (column.flag(1)) keys.dist_key.push_back(column.text(0));
    if (column.text(2) != "0") keys.sort_key.push_back(column.text(0));
  }
  return keys;
}

bool has_schema(Connection& connection, const std::string& schema, Stop stop) {
  const std::string query = "SELECT oid FROM pg_namespace WHERE nspname = " + literal(schema);
  return !connection.run(query, stop).empty();
}

std::optional<CatalogTable> find_table(Connection& connection, const TableName& name, Stop stop) {
  const Result found = connection.run(fmt::format("SELECT c.oid, c.relkind FROM pg_class c "
                                                  "JOIN pg_namespace n ON n.oid = c.relnamespace "
                                                  "WHERE n.nspname = {} AND c.relname = {}",
                                                  literal(name.schema), literal(name.name)),
                                      stop);
  if (found.empty()) return std::nullopt;
  return {{.id = found.front().oid(0), .is_view = found.front().letter(1) != 'r'}};
}

std::optional<CatalogTable> read_table(Connection& connection, const TableName& name, Stop stop) {
  std::optional<CatalogTable> table = find_table(connection, name, stop);
  if (!table) return table;

  const std::string columns = fmt::format(
      "SELECT ordinal_position, column_name, data_type, character_maximum_length, "
      "numeric_precision, numeric_scale, is_nullable, column_default, collation_name "
      "FROM svv_columns WHERE table_schema = {} AND table_name = {} ORDER BY ordinal_position",
      literal(name.schema), literal(name.name));
  std::map<std::string, std::string> names_by_position;
  for (const Record column : connection.run(columns, stop)) {
    names_by_position[column.text(0)] = column.text(1);
    table->columns.push_back(
        {.name = column.text(1),
         .type = catalog_type(column.text(2), column.text(3), column.text(4), column.text(5)),
         .nullable = column.letter(6) == 'Y',
         .has_default = !column.text(7).empty(),
         .is_identity = column.text(7).starts_with("\"identity\"("),
         .collation = column.text(8)});
  }

  const std::string keys = fmt::format(
      "SELECT conname, conkey FROM pg_constraint WHERE conrelid = {} AND contype = 'p'", table->id);
  for (const Record key : connection.run(keys, stop)) {
    table->primary_key.name = key.text(0);
    for (const auto at : absl::StrSplit(key.text(1), absl::ByAnyChar("{,}"), absl::SkipEmpty())) {
      table->primary_key.columns.push_back(names_by_position[std::string(at)]);
    }
  }
  return table;
}

}  // namespace rowtide::redshift
