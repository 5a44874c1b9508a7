#include "clients/cql/catalog.h"

#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <tuple>

#include "clients/cql/wire.h"

namespace rowtide::cql {
namespace {

using ReplicationOptions = std::map<std::string, std::string>;

ReplicationOptions options_in_map(Cell map) {
  ReplicationOptions options;
  const std::vector<std::string_view> parts = elements_of(map);
  for (std::size_t at = 0; at + 1 < parts.size(); at += 2) {
    options.emplace(parts[at], parts[at + 1]);
  }
  return options;
}

// {"east":"3","west":"2"}
ReplicationOptions options_in_json(std::string_view strategy, std::string_view json) {
  ReplicationOptions options{{"class", std::string(strategy)}};
  const std::vector<std::string> parts = absl::StrSplit(std::string(json), '"');
  for (std::size_t at = 1; at + 2 < parts.size(); at += 4)
    options.emplace(parts[at], parts[at + 2]);
  return options;
}

Replication replication_of(ReplicationOptions options) {
  const bool is_simple = options["class"].ends_with("SimpleStrategy");
  if (!is_simple && !options["class"].ends_with("NetworkTopologyStrategy")) return {};
  options.erase("class");
  Replication replication;
  for (const auto& [name, factor] : options) {
    std::from_chars(factor.data(), factor.data() + factor.size(),
                    replication[is_simple ? anywhere : name]);
  }
  return replication;
}

std::int32_t int_or_zero(Cell cell) {
  return cell.has_value() ? Cursor(cell.value()).number<std::int32_t>() : 0;
}

ColumnSchema::Role role_named(std::string_view kind) {
  using enum ColumnSchema::Role;
  if (kind == "partition_key") return partition_key;
  if (kind.starts_with("clustering")) return clustering;
  return kind == "static" ? shared_by_partition : regular;
}

}  // namespace

Replication Catalog::replication(std::string_view keyspace, Stop stop) const {
  const std::string select =
      is_legacy_ ? "SELECT strategy_class, strategy_options FROM system.schema_keyspaces"
                 : "SELECT keyspace_name, replication FROM system_schema.keyspaces";
  const Rows rows = connection_->select(select + " WHERE keyspace_name = ?", 2, {keyspace}, stop);
  if (rows.empty()) throw Failure(Fault::unknown_keyspace, std::string(keyspace));
  return replication_of(is_legacy_ ? options_in_json(rows[0][0].value(), rows[0][1].value())
                                   : options_in_map(rows[0][1]));
}

std::vector<std::string> Catalog::table_names(std::string_view keyspace, Stop stop) const {
  const std::string select = is_legacy_
                                 ? "SELECT columnfamily_name FROM system.schema_columnfamilies"
                                 : "SELECT table_name FROM system_schema.tables";
  const Rows rows = connection_->select(select + " WHERE keyspace_name = ?", 1, {keyspace}, stop);
  std::vector<std::string> names;
  for (const Row row : rows) names.emplace_back(row[0].value());
  return names;
}

std::optional<TableSchema> Catalog::table(std::string_view keyspace, std::string_view name,
                                          Stop stop) const {
  const std::string where = is_legacy_ ? " WHERE keyspace_name = ? AND columnfamily_name = ?"
                                       : " WHERE keyspace_name = ? AND table_name = ?";
  const std::string of_table =
      is_legacy_ ? "SELECT cf_id, comment, default_time_to_live FROM system.schema_columnfamilies"
                 : "SELECT id, comment, default_time_to_live FROM system_schema.tables";
  const std::string of_columns =
      is_legacy_ ? "SELECT column_name, validator, type, component_index FROM system.schema_columns"
                 : "SELECT column_name, type, kind, position FROM system_schema.columns";
  const Rows found = connection_->select(of_table + where, 3, {keyspace, name}, stop);
  if (found.empty()) return std::nullopt;

  TableSchema table{std::string(found[0][0].value()), std::string(found[0][1].value()),
                    int_or_zero(found[0][2])};
  for (const Row row : connection_->select(of_columns + where, 4, {keyspace, name}, stop)) {
    table.columns.push_back(
        {.name = std::string(row[0].value()),
         .type = is_legacy_ ? type_of_validator(row[1].value()) : std::string(row[1].value()),
         .role = role_named(row[2].value()),
         .position = int_or_zero(row[3])});
  }
  if (table.columns.empty()) return std::nullopt;  // It has just been dropped.
  std::ranges::sort(table.columns, {}, [](const ColumnSchema& column) {
    return std::tie(column.role, column.position, column.name);
  });
  if (is_legacy_) return table;

  const std::string of_dropped = "SELECT column_name, type FROM system_schema.dropped_columns";
  for (const Row row : connection_->select(of_dropped + where, 2, {keyspace, name}, stop)) {
    table.dropped_columns.push_back({std::string(row[0].value()), std::string(row[1].value())});
  }
  return table;
}

bool Catalog::has_dependents(std::string_view keyspace, std::string_view name, Stop stop) const {
  // Each gives the table that something is built on, and the name of that.
  const auto lists_it = [&](const std::string& select) {
    for (const Row row :
         connection_->select(select + " WHERE keyspace_name = ?", 2, {keyspace}, stop)) {
      if (row[0].value() == name && row[1].has_value()) return true;
    }
    return false;
  };
  if (is_legacy_)
    return lists_it("SELECT columnfamily_name, index_name FROM system.schema_columns");
  return lists_it("SELECT table_name, index_name FROM system_schema.indexes") ||
         lists_it("SELECT base_table_name, view_name FROM system_schema.views");
}

std::string type_of_validator(std::string_view validator) {
  std::string type =
      absl::StrReplaceAll(std::string(validator), {{"org.apache.cassandra.db.marshal.", ""},
                                                   {"(", "<"},
                                                   {")", ">"},
                                                   {"AsciiType", "ascii"},
                                                   {"BooleanType", "boolean"},
                                                   {"BytesType", "blob"},
                                                   {"ByteType", "tinyint"},
                                                   {"DecimalType", "decimal"},
                                                   {"DoubleType", "double"},
                                                   {"FloatType", "float"},
                                                   {"FrozenType", "frozen"},
                                                   {"InetAddressType", "inet"},
                                                   {"Int32Type", "int"},
                                                   {"IntegerType", "varint"},
                                                   {"ListType", "list"},
                                                   {"LongType", "bigint"},
                                                   {"ShortType", "smallint"},
                                                   {"SimpleDateType", "date"},
                                                   {"TimestampType", "timestamp"},
                                                   {"TimeType", "time"},
                                                   {"TimeUUIDType", "timeuuid"},
                                                   {"UTF8Type", "text"},
                                                   {"UUIDType", "uuid"}});
  // That is how a clustering column says that it descends.
  constexpr std::string_view reversed = "ReversedType<";
  if (!type.starts_with(reversed)) return type;
  return type.substr(reversed.size(), type.size() - reversed.size() - 1);
}

}  // namespace rowtide::cql
