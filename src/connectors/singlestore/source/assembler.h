#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "connectors/singlestore/source/observe.h"
#include "connectors/singlestore/source/place.h"
#include "model/change.h"

namespace rowtide::singlestore {

// One partition's changes in a transaction: all of them, or the next part if they are many.
struct TransactionPart {
  Transaction transaction;
  std::shared_ptr<const Layout> layout;
  std::string changes;  // Packed: the operation, the offset and the row of each change.
  std::optional<std::string> commit_offset;  // Set only in the last part.
  std::int64_t rows_gained = 0;  // Likewise: the whole transaction's inserts less its deletes.
};

// Moves a table's place past `part`.
void advance(Place& place, const TransactionPart& part);

// Sorts the interleaved records of one OBSERVE into each partition's transactions. It delivers a
// transaction whole at its commit, or in parts once the open ones hold `most_held_bytes`.
class TransactionAssembler {
 public:
  static constexpr std::size_t most_held_bytes = std::size_t{256} << 10;

  TransactionAssembler(const TableSchema& table, std::size_t partitions,
                       std::function<void(TransactionPart)> deliver);

  void add(const Record& record);

  bool has_open_transaction() const;
  std::uint64_t deletes() const { return deletes_; }

 private:
  // Any record opens its partition's transaction, because a query that resumes inside one may not
  // repeat its beginning.
  TransactionPart& open(const Record& record);
  void deliver_part(TransactionPart& part);

  std::shared_ptr<const Layout> layout_;
  std::function<void(TransactionPart)> deliver_;
  std::vector<std::optional<TransactionPart>> open_;  // By partition.
  std::size_t held_bytes_ = 0;
  std::uint64_t deletes_ = 0;
};

// Visits each change of `part`, in order. The change is valid only during the visit.
void unpack_changes(const TransactionPart& part, const std::function<void(const Change&)>& visit);

}  // namespace rowtide::singlestore
