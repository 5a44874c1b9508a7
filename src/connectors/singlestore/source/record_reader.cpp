#include "connectors/singlestore/source/record_reader.h"

#include <fmt/core.h>

#include <charconv>
#include <utility>

#include "connectors/singlestore/source/catalog.h"

namespace rowtide::singlestore {
namespace {

// They are read by position, because the table's own columns may have the same names.
namespace leading {
constexpr std::size_t offset = 0;
constexpr std::size_t partition = 1;
constexpr std::size_t type = 2;
constexpr std::size_t transaction = 4;
constexpr std::size_t internal_id = 6;
constexpr std::size_t count = 7;
}  // namespace leading

Error unreadable(const TableName& table, std::string cause) {
  return Error({.code = "singlestore.unknown_record",
                .summary = fmt::format("OBSERVE of {} gave a record that Rowtide cannot read.",
                                       to_string(table)),
                .cause = std::move(cause),
                .fix = "Report it, with the server's @@memsql_version."});
}

}  // namespace

std::optional<std::uint32_t> partition_number(Cell cell, std::size_t partitions) {
  std::uint32_t number = 0;
  const std::string_view text = cell.value();
  const bool is_read = std::from_chars(text.begin(), text.end(), number).ec == std::errc();
  return is_read && number < partitions ? std::optional(number) : std::nullopt;
}

RecordReader::RecordReader(const TableSchema& table, std::size_t partitions)
    : table_(table), partitions_(partitions), cells_(table.columns.size()) {}

void RecordReader::match_columns(std::span<const mysql::Connection::Heading> headings) {
  if (headings.size() < leading::count) throw unreadable(table_.name, "It has too few columns.");
  std::size_t next = leading::count;
  for (const Column& column : table_.columns) {
    Field& field = fields_.emplace_back(Field{.codec = Codec(column.type),
                                              .is_id = is_internal_id(column),
                                              .in_identity = is_in_identity(table_, column)});
    if (next < headings.size() && headings[next].name == column.name) {
      field.place = next++;
    } else if (!field.is_id && !column.generated) {
      throw table_changed(table_.name);
    }
  }
  if (next != headings.size()) throw table_changed(table_.name);
}

Record RecordReader::read(Row sent) {
  const auto partition = partition_number(sent[leading::partition], partitions_);
  if (!partition) throw unreadable(table_.name, "Its partition is not one of the database's.");
  Record record{.partition = *partition,
                .offset = sent[leading::offset].value(),
                .transaction = sent[leading::transaction].value()};
  classify(sent[leading::type].value(), record);
  if (record.kind != Record::Kind::change) return record;

  record.internal_id = internal_id_ = in_hex(sent[leading::internal_id].value());
  for (std::size_t column = 0; column < fields_.size(); ++column) {
    Field& field = fields_[column];
    // What a Delete holds in its other columns means nothing.
    const bool is_filled = record.operation != Operation::remove || field.in_identity;
    if (field.is_id) {
      cells_[column] = Cell(internal_id_);
    } else if (!field.place || !is_filled) {
      cells_[column] = Cell::unchanged();
    } else {
      cells_[column] = field.codec.decode(sent[*field.place], field.scratch);
    }
  }
  record.row = cells_;
  return record;
}

void RecordReader::classify(std::string_view type, Record& record) const {
  if (type == "Insert") {
    record.operation = Operation::insert;
  } else if (type == "Update") {
    record.operation = Operation::update;
  } else if (type == "Delete") {
    record.operation = Operation::remove;
  } else if (type == "BeginTransaction") {
    record.kind = Record::Kind::begin_transaction;
  } else if (type == "BeginSnapshot") {
    record.kind = Record::Kind::begin_snapshot;
  } else if (type == "CommitTransaction" || type == "CommitSnapshot") {
    record.kind = Record::Kind::commit;
  } else {
    throw unreadable(table_.name, fmt::format("Its type is {:.40}.", type));
  }
}

}  // namespace rowtide::singlestore
