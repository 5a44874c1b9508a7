#include "connectors/cassandra/layout.h"

#include <absl/container/inlined_vector.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "clients/cql/wire.h"
#include "connectors/cassandra/statements.h"

namespace rowtide::cassandra {
namespace {

constexpr std::size_t longest_key = 65'535;

void begin_binding(std::string& out, std::size_t values) {
  out.clear();
  cql::append_number(out, static_cast<std::uint16_t>(values));
}

cql::Cursor values_in(cql::Binding binding) {
  return cql::Cursor(binding.substr(sizeof(std::uint16_t)));
}

using Names = std::vector<std::string>;

Names without(Names names, const Names& taken) {
  std::erase_if(names,
                [&](const std::string& name) { return std::ranges::count(taken, name) > 0; });
  return names;
}

}  // namespace

TableLayout::TableLayout(const TableMapping& mapping, PrimaryKey key)
    : table_(mapping.table), key_(std::move(key)), key_size_(mapping.key.size()) {
  for (std::size_t column = 0; column < mapping.columns.size(); ++column) {
    const MappedColumn& mapped = mapping.columns[column];
    const auto in_key = std::ranges::find(mapping.key, column) - mapping.key.begin();
    fields_.push_back({mapped.name, parse_type(mapped.type.name).value(), column,
                       static_cast<std::size_t>(in_key)});
  }
  const std::vector<std::string> order = key_.columns();
  std::ranges::sort(fields_, {}, [&](const Field& field) {
    return std::pair(std::ranges::find(order, field.name), field.in_row);
  });
  for (const TableMapping::Constant& constant : mapping.scope) {
    const auto field = std::ranges::find(fields_, constant.column, &Field::in_row);
    Constant& mark =
        scope_.emplace_back(Constant{static_cast<std::size_t>(field - fields_.begin())});
    // If the constant does not fit its type, no row can have it. These bytes then match no row.
    if (append_value(mark.bytes, field->type, constant.value)) mark.bytes = constant.value + '\xff';
  }
}

std::vector<std::string> TableLayout::names() const {
  std::vector<std::string> all;
  for (const Field& field : fields_) all.push_back(field.name);
  return all;
}

void TableLayout::bind_row(std::string& out, Row row, Nulls nulls) const {
  begin_binding(out, fields_.size());
  for (std::size_t index = 0; index < fields_.size(); ++index) {
    const Field& field = fields_[index];
    const Cell cell = row[field.in_row];
    if (cell.is_null() && index >= key_size_) {
      cql::append_number(out, nulls == Nulls::write ? cql::null_length : cql::unset_length);
    } else if (const Refusal refusal = append_field(out, index, cell)) {
      throw Error({.code = "cassandra.bad_value",
                   .summary = fmt::format("Its value does not fit {}.", to_string(field.type)),
                   .cause = std::string(*refusal),
                   .fix = index < key_size_
                              ? "Change the row, or the entity's `key` or `partition_key`, or the "
                                "column's `type`."
                              : "Change the row, or give the column `type: text`.",
                   .retry = Retry::without_row,
                   .column = field.name});
    }
  }
}

// The key's fields come first in `out`, straight after their count.
Refusal TableLayout::append_field(std::string& out, std::size_t field, Cell cell) const {
  if (cell.is_null()) return "A key column cannot be NULL.";
  const std::size_t start = cql::begin_bytes(out);
  if (const Refusal refusal = append_value(out, fields_[field].type, cell.value())) return refusal;
  cql::end_bytes(out, start);
  if (field >= key_size_) return std::nullopt;

  const std::size_t parts = key_.partition.size();
  if (out.size() - start > longest_key) return "A key column holds at most 65,535 bytes.";
  if (parts == 1 && field == 0 && out.size() == start) return "A partition key cannot be empty.";
  // In a partition key each part has three bytes around it, where a binding has four.
  if (parts > 1 && field == parts - 1 && values_in(out).rest().size() - parts > longest_key) {
    return "A partition key holds at most 65,535 bytes.";
  }
  return std::nullopt;
}

void TableLayout::address_of_key(std::string& out, Row key) const {
  address_of(out, key, &Field::in_key);
}

void TableLayout::address_of_row(std::string& out, Row row) const {
  address_of(out, row, &Field::in_row);
}

void TableLayout::address_of(std::string& out, Row cells, std::size_t Field::*place) const {
  begin_binding(out, key_size_);
  for (std::size_t index = 0; index < key_size_; ++index) {
    if (!append_field(out, index, cells[fields_[index].*place])) continue;
    begin_binding(out, 0);
    for (const Field& field : key_fields()) cql::append_bytes(out, cells[field.*place].value());
    return;
  }
}

void TableLayout::address_of_stored(std::string& out, Row stored) const {
  begin_binding(out, key_size_);
  for (const Cell cell : stored.first(key_size_)) cql::append_bytes(out, cell.value());
}

Rows TableLayout::addresses_of(const Rows& keys) const {
  Rows addresses(1);
  addresses.reserve(keys.size());
  std::string address;
  for (const Row key : keys) {
    address_of_key(address, key);
    addresses.push_copy(Cell(address));
  }
  return addresses;
}

bool TableLayout::is_storable(std::string_view address) {
  return cql::Cursor(address).number<std::uint16_t>() != 0;
}

std::string TableLayout::describe(std::string_view address) const {
  std::string text;
  cql::Cursor values = values_in(address);
  for (const Field& field : key_fields()) {
    const std::string_view bytes = values.bytes().value();
    text += fmt::format("{}{}={}", text.empty() ? "" : ", ", field.name,
                        value_text(is_storable(address) ? field.type : CqlType{}, bytes));
  }
  return text;
}

cql::Token TableLayout::token_of(cql::Binding binding) const {
  cql::Cursor values = values_in(binding);
  if (key_.partition.size() == 1) return cql::token_of(values.bytes().value());
  absl::InlinedVector<std::string_view, 4> parts(key_.partition.size());
  for (std::string_view& part : parts) part = values.bytes().value();
  std::string partition_key;
  cql::append_partition_key(partition_key, {parts.data(), parts.size()});
  return cql::token_of(partition_key);
}

bool TableLayout::is_in_scope(Row stored) const {
  return std::ranges::all_of(
      scope_, [&](const Constant& mark) { return stored[mark.field].value() == mark.bytes; });
}

Names PrimaryKey::columns() const {
  Names all = partition;
  all.insert(all.end(), clustering.begin(), clustering.end());
  return all;
}

std::string to_string(const PrimaryKey& key) {
  return fmt::format("(({}){}{})", quote_names(key.partition), key.clustering.empty() ? "" : ", ",
                     quote_names(key.clustering));
}

PrimaryKey key_of(const cql::TableDefinition& table) {
  using Role = cql::ColumnSchema::Role;
  PrimaryKey key;
  for (const cql::ColumnSchema& column : table.columns) {
    if (column.role == Role::partition_key) key.partition.push_back(column.name);
    if (column.role == Role::clustering) key.clustering.push_back(column.name);
  }
  return key;
}

PrimaryKey wanted_key(const TableMapping& mapping) {
  Names names;
  for (const std::size_t column : mapping.key) names.push_back(mapping.columns[column].name);
  PrimaryKey key{mapping.settings.list("partition_key"), mapping.settings.list("clustering")};
  if (key.partition.empty()) {
    key.partition = key.clustering.empty() ? Names{names.front()} : without(names, key.clustering);
  }
  if (key.clustering.empty()) key.clustering = without(names, key.partition);
  if (!key.partition.empty() && std::ranges::is_permutation(key.columns(), names)) return key;
  throw Error(
      {.code = "cassandra.bad_key_setting",
       .summary = fmt::format("`partition_key` and `clustering` do not make the key of {}.",
                              to_string(mapping.source_table)),
       .cause = "Together they name each key column once, and the partition key is not empty.",
       .fix = fmt::format("Share out these columns between them: {}. To partition by another, add "
                          "it to the entity's `key`.",
                          absl::StrJoin(names, ", "))});
}

std::optional<Problem> key_mismatch(const TableMapping& mapping, const PrimaryKey& actual) {
  const PrimaryKey wanted = wanted_key(mapping);
  const bool is_arranged = !mapping.settings.list("partition_key").empty() ||
                           !mapping.settings.list("clustering").empty();
  if (is_arranged ? wanted == actual
                  : std::ranges::is_permutation(wanted.columns(), actual.columns())) {
    return std::nullopt;
  }
  return Problem{
      .code = "cassandra.key_mismatch",
      .summary = fmt::format("{} has the primary key {}, but the entity's is {}.",
                             to_string(mapping.table), to_string(actual), to_string(wanted)),
      .cause = "Cassandra cannot change a table's primary key.",
      .fix = fmt::format("Make the entity's `key`, `partition_key` and `clustering` match it, or "
                         "name another table with `to`. Or run {}; and Rowtide makes it again.",
                         drop_statement(mapping.table))};
}

}  // namespace rowtide::cassandra
