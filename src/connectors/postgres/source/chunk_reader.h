#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "connectors/postgres/source/bounded_reads.h"
#include "sdk/table_reader.h"

namespace rowtide::postgres {

// A range of one leaf's pages. It is valid only while the leaf keeps the same file.
struct Chunk {
  static Chunk parse(const std::string& text);
  std::string text() const;

  Oid leaf = 0;  // 0 for a partitioned table with no partitions.
  Oid file = 0;
  std::uint64_t first_page = 0;
  std::uint64_t end_page = 0;  // 0: there is no end.
  Oid table = 0;               // The table that the leaf was a part of. 0 in store format 2.
};

Problem rewritten(const TableName& table, std::string fix);

// How many rows or pages make one batch of a table, as learned from earlier batches.
struct Stride {
  // At first, few enough that wide rows seldom overfill the batch.
  std::size_t rows = 2000;
  std::uint64_t pages = 0;  // 0 if unknown, or if so few pages would give batches of uneven size.
};

// Implements Snapshot::read(). Each batch is a statement of its own, which goes on where the one
// before ended (see bounded_reads.h). `snapshot` names an exported snapshot to read in, or is
// empty. Returns `stride` as adjusted to the batches that were read.
Stride read_chunk(const ReadContext& context, const std::string& snapshot,
                  const Selection& selection, const Chunk& chunk, BatchLimit limit, Stride stride,
                  const RowSink& sink, Stop stop);

// Statements that make a new transaction read-only, and have it see `snapshot` if that is not
// empty.
std::string transaction_in(const std::string& snapshot);

}  // namespace rowtide::postgres
