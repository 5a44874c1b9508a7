#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/singlestore/source/place.h"
#include "connectors/singlestore/source/server.h"
#include "connectors/singlestore/source/types.h"

namespace rowtide::singlestore {

// The end of each partition's log in a database. Throws Error if it cannot be observed.
Place read_tail(Connection& connection, const std::string& database, Stop stop);

// One row of OBSERVE's result. It borrows its contents, and is valid only while it is visited.
struct Record {
  enum class Kind : std::uint8_t { begin_snapshot, begin_transaction, change, commit };

  Kind kind = Kind::change;
  std::uint32_t partition = 0;
  std::string_view offset;
  std::string_view transaction;

  // The rest is set only for a change. The row has the table's columns, in canonical form.
  Operation operation = Operation::insert;
  Row row;
  std::string_view internal_id;  // In hex.
};

// Turns the rows of one OBSERVE into records. Borrows `table`. Failures are thrown as Error.
class RecordReader {
 public:
  RecordReader(const TableSchema& table, std::size_t partitions);

  // Call it once before read(), with the result's columns. Throws table_changed() unless they are
  // the table's.
  void match_columns(std::span<const mysql::Connection::Heading> headings);
  // The record is valid until the next call, and borrows from `sent`.
  Record read(Row sent);

 private:
  struct Field {
    Codec codec;
    bool is_id = false;
    bool in_identity = false;
    std::optional<std::size_t> index;  // In the result. Absent if OBSERVE leaves the column out.
    std::string scratch;
  };

  void classify(std::string_view type, Record& record) const;

  const TableSchema& table_;
  std::size_t partitions_;
  std::vector<Field> fields_;
  std::vector<Cell> cells_;
  std::string internal_id_;
};

// Whether OBSERVE stops at the log's tail, or waits for more until the query is ended.
enum class Until : std::uint8_t { tail, ended };

// Visits the records after `from`. Each partition's are in order, and the partitions interleave.
// Throws table_changed() if the result's columns are not those of `table`.
void observe(Connection& connection, const TableSchema& table, const Offsets& from, Until until,
             const std::function<void(const Record&)>& visit, Stop stop);

Error table_changed(const TableName& table);
Problem not_observable(const std::string& database, std::string cause);

namespace error_number {
inline constexpr unsigned syntax = 1064;
inline constexpr unsigned table_denied = 1142;
inline constexpr unsigned no_such_table = 1146;
inline constexpr unsigned stale_offset = 2851;
}  // namespace error_number

}  // namespace rowtide::singlestore
