#include "model/schema.h"

#include <absl/hash/hash.h>

#include <algorithm>
#include <utility>

namespace rowtide {

// Each binds all fields by name, so one that is added to its type and not here is an error.

template <typename State>
State AbslHashValue(State state, const TableName& table) {
  const auto& [schema, name] = table;
  return State::combine(std::move(state), schema, name);
}

template <typename State>
State AbslHashValue(State state, const UserType& type) {
  const auto& [name, form, parts] = type;
  return State::combine(std::move(state), name, form, parts);
}

template <typename State>
State AbslHashValue(State state, const Type& type) {
  const auto& [kind, array, length, precision, scale, padded, system, native, user_types] = type;
  return State::combine(std::move(state), kind, array, length, precision, scale, padded, system,
                        native, user_types);
}

template <typename State>
State AbslHashValue(State state, const Column& column) {
  const auto& [id, name, type, nullable, generated, backfilled, backfill, type_tag, default_value,
               computes_default, inferred, encoding, revision, label_revision] = column;
  return State::combine(std::move(state), id, name, type, nullable, generated, backfilled, backfill,
                        type_tag, default_value, computes_default, inferred, encoding, revision,
                        label_revision);
}

template <typename State>
State AbslHashValue(State state, const ColumnBounds& bounds) {
  const auto& [column, values, least, end, includes_end] = bounds;
  return State::combine(std::move(state), column, values, least, end, includes_end);
}

template <typename State>
State AbslHashValue(State state, const Part& part) {
  const auto& [id, name, attachment, storage, rebuild, logged_by, is_logged_from_creation, bounds] =
      part;
  return State::combine(std::move(state), id, name, attachment, storage, rebuild, logged_by,
                        is_logged_from_creation, bounds);
}

std::size_t hash_of(const TableSchema& table) {
  const auto& [identity, lineage, storage, definition, keys, parts] = table.revision;
  return absl::HashOf(table.name, table.columns.items(), table.key, table.unique_keys, identity,
                      lineage, storage, definition, keys, parts.items());
}

bool TableSchema::same_as(const TableSchema& other) const {
  return name == other.name && columns == other.columns && key == other.key &&
         unique_keys == other.unique_keys && revision == other.revision;
}

const Column* TableSchema::column(std::string_view column_name) const {
  const auto found = std::ranges::find(columns, column_name, &Column::name);
  return found == columns.end() ? nullptr : &*found;
}

const Column* TableSchema::column(int id) const {
  const auto found = std::ranges::find(columns, id, &Column::id);
  return found == columns.end() ? nullptr : &*found;
}

const Part* TableSchema::part(std::string_view id) const {
  const auto found = std::ranges::find(revision.parts, id, &Part::id);
  return found == revision.parts.end() ? nullptr : &*found;
}

std::map<TableName, TableSchema> by_table_name(std::vector<TableSchema> tables) {
  std::map<TableName, TableSchema> named;
  for (TableSchema& table : tables) named.emplace(TableName(table.name), std::move(table));
  return named;
}

}  // namespace rowtide
