#pragma once

#include <cstdint>
#include <string>

#include "connectors/postgres/source/lookup.h"
#include "sdk/source.h"

namespace rowtide::postgres {

// A range of one leaf's pages. It holds only while the leaf keeps the same file.
struct Chunk {
  static Chunk parse(const std::string& text);
  std::string text() const;

  Oid leaf = 0;  // 0 for a partitioned table with no partitions.
  Oid file = 0;
  std::uint64_t first_page = 0;
  std::uint64_t end_page = 0;  // 0: there is no end.
  Oid table = 0;               // That the leaf was a part of. 0 in store format 2.
};

Problem rewritten(const TableName& table, std::string fix);

// What has been found to make one batch of a table.
struct Stride {
  // At first, few enough that wide rows seldom overfill the batch.
  std::size_t rows = 2000;
  std::uint64_t pages = 0;  // 0 if that is not known, or if they would be too few to count on.
};

// See Snapshot::read(). Each batch is a statement of its own, which goes on where the one before
// ended (see brief_reads.h). `snapshot` is an exported one to read in, or empty. It begins with
// `stride`, and returns the one that it has come to.
Stride read_chunk(const ReadContext& context, const std::string& snapshot,
                  const Selection& selection, const Chunk& chunk, BatchLimit limit, Stride stride,
                  const RowSink& sink, Stop stop);

// Begins a transaction that sees that snapshot, if there is one, within the same message.
std::string transaction_in(const std::string& snapshot);

}  // namespace rowtide::postgres
