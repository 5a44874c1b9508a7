#include "connectors/singlestore/source/observe.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <span>
#include <utility>

#include "connectors/singlestore/source/catalog.h"
#include "sdk/sql/text.h"

namespace rowtide::singlestore {
namespace {

// The columns that OBSERVE puts before the table's own. They are read by position, because the
// table's own may have the same names.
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

// Nothing unless the cell holds a number below `partitions`.
std::optional<std::uint32_t> partition_number(Cell cell, std::size_t partitions) {
  std::uint32_t number = 0;
  const std::string_view text = cell.value();
  const bool is_read = std::from_chars(text.begin(), text.end(), number).ec == std::errc();
  return is_read && number < partitions ? std::optional(number) : std::nullopt;
}

std::string begin_clause(const Offsets& from) {
  if (std::ranges::all_of(from, &std::string::empty)) return {};
  const auto entry = [](const std::string& offset) {
    return offset.empty() ? "NULL" : '\'' + in_hex(offset) + '\'';
  };
  return fmt::format(" BEGIN AT ({})", sql::list(from, entry));
}

}  // namespace

Place read_tail(Connection& connection, const std::string& database, Stop stop) {
  const Rows rows =
      connection.query(fmt::format("SELECT DATABASE_ID, ORDINAL, `OFFSET` "
                                   "FROM information_schema.OBSERVE_DATABASE_OFFSETS "
                                   "WHERE DATABASE_NAME = {} AND OFFSET_TYPE = 'log_tail'",
                                   mysql::literal(database)),
                       stop);
  if (rows.empty()) throw Error(not_observable(database, "The server shows no offsets for it."));
  Place tail{.database_id = std::string(rows[0][0].value()), .offsets = Offsets(rows.size())};
  for (const Row row : rows) {
    if (const auto partition = partition_number(row[1], rows.size())) {
      tail.offsets[*partition] = row[2].value();
    }
  }
  if (std::ranges::any_of(tail.offsets, &std::string::empty)) {
    throw Error(
        {.code = "singlestore.partition_offline",
         .summary = fmt::format("Some partitions of {} show no offset.", database),
         .fix = "Rowtide tries again. If it keeps happening, see that every leaf is online.",
         .retry = Retry::with_backoff});
  }
  return tail;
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
      field.index = next++;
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
    // A Delete has real values only in the identity's columns.
    const bool is_filled = record.operation != Operation::remove || field.in_identity;
    if (field.is_id) {
      cells_[column] = Cell(internal_id_);
    } else if (!field.index || !is_filled) {
      cells_[column] = Cell::unchanged();
    } else {
      cells_[column] = field.codec.decode(sent[*field.index], field.scratch);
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

void observe(Connection& connection, const TableSchema& table, const Offsets& from, Until until,
             const std::function<void(const Record&)>& visit, Stop stop) {
  RecordReader reader(table, from.size());
  const auto run = [&](const std::string& clauses) {
    connection.visit(
        fmt::format("OBSERVE * FROM {}{}", mysql::quote_table(table.name), clauses),
        [&](auto headings) { reader.match_columns(headings); },
        [&](Row sent) { visit(reader.read(sent)); }, stop);
  };
  const std::string begin = begin_clause(from);
  const std::string end = until == Until::tail ? " END AT TAIL" : "";
  try {
    run(end + begin);
  } catch (const mysql::ServerError& error) {
    // Versions of SingleStore's manual disagree on the order of the two clauses.
    if (!error.is(error_number::syntax) || begin.empty() || end.empty()) throw;
    run(begin + end);
  }
}

Error table_changed(const TableName& table) {
  return Error({.code = "singlestore.table_changed",
                .summary = fmt::format("{} was altered while it was being read.", to_string(table)),
                .fix = "Rowtide reads its columns again.",
                .retry = Retry::with_backoff});
}

Problem not_observable(const std::string& database, std::string cause) {
  return {.code = "singlestore.not_observable",
          .summary = fmt::format("The changes of the database {} cannot be observed.", database),
          .cause = std::move(cause),
          .fix = fmt::format("On SingleStore 8.7.16 or later, run:\n"
                             "SET GLOBAL enable_observe_queries = 1;\nSNAPSHOT DATABASE {};\n"
                             "After that the cluster cannot go back to an earlier version.",
                             mysql::quote(database))};
}

}  // namespace rowtide::singlestore
