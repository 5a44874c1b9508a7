#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "connectors/singlestore/source/observe.h"
#include "connectors/singlestore/source/types.h"

namespace rowtide::singlestore {

// Nothing unless it is below `partitions`.
std::optional<std::uint32_t> partition_number(Cell cell, std::size_t partitions);

// Turns the rows of one OBSERVE into records. Borrows `table`. Failures are thrown as Error.
class RecordReader {
 public:
  RecordReader(const TableSchema& table, std::size_t partitions);

  // Comes first, with the result's columns. Throws table_changed() unless they fit the table.
  void match_columns(std::span<const mysql::Connection::Heading> headings);
  // The record lasts until the next call, and as long as `sent`.
  Record read(Row sent);

 private:
  struct Field {
    Codec codec;
    bool is_id = false;
    bool in_identity = false;
    std::optional<std::size_t> place;  // In the result.
    std::string scratch;
  };

  void classify(std::string_view type, Record& record) const;

  const TableSchema& table_;
  std::size_t partitions_;
  std::vector<Field> fields_;
  std::vector<Cell> cells_;
  std::string internal_id_;
};

}  // namespace rowtide::singlestore
