#include "clients/mysql/target/destination.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

namespace rowtide::mysql {
namespace {

Error gone_from_target(const std::string& what) {
  return Error({.code = "mysql.missing_object",
                .summary = fmt::format("The target has no {}.", what),
                .cause = "It was dropped or renamed, or the user has lost its grants on it.",
                .fix = "Run `rowtide check` to see what the pipeline needs."});
}

}  // namespace

Strategy strategy_for(const CatalogTable& table, const TableMapping& mapping) {
  std::vector<std::string> key;
  key.reserve(mapping.key.size());
  for (const std::size_t column : mapping.key) key.push_back(mapping.columns[column].name);
  std::ranges::sort(key);

  const auto is_on_key = [&](const Index& index) {
    return index.is_unique && !index.on_prefix && index.columns == key;
  };
  const auto is_surrogate = [&](const std::string& name) {
    const CatalogColumn* column = table.column(name);
    return column != nullptr && column->counts_itself() &&
           std::ranges::count(mapping.columns, name, &MappedColumn::name) == 0;
  };
  const auto can_clash = [&](const Index& index) {
    return index.is_unique && !is_on_key(index) &&
           std::ranges::none_of(index.columns, is_surrogate);
  };
  if (std::ranges::none_of(table.indexes, is_on_key)) return Strategy::replace_alone;
  // An upsert must assign something, and SingleStore lets it assign no part of a key.
  const bool is_all_key = key.size() == mapping.columns.size();
  return is_all_key || std::ranges::any_of(table.indexes, can_clash) ? Strategy::replace
                                                                     : Strategy::upsert;
}

Destination::Destination(const TableMapping& mapping, const CatalogTable& table,
                         const Traits& traits)
    : name(mapping.table),
      key(mapping.key),
      scope(mapping.scope),
      indexes(table.indexes),
      strategy(strategy_for(table, mapping)) {
  for (const MappedColumn& mapped : mapping.columns) {
    const CatalogColumn* column = table.column(mapped.name);
    if (column == nullptr) {
      throw gone_from_target(fmt::format("column {} in {}", mapped.name, to_string(name)));
    }
    fields.emplace_back(mapped.value_type, *column, traits);
    names.push_back(mapped.name);
  }
}

Destination read_destination(Connection& connection, const TableMapping& mapping, Stop stop) {
  const std::optional<CatalogTable> table = read_table(connection, mapping.table, stop);
  if (!table) throw gone_from_target("table " + to_string(mapping.table));
  return {mapping, *table, connection.dialect().traits()};
}

}  // namespace rowtide::mysql
