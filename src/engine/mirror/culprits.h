#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>

#include "base/problem.h"
#include "engine/mirror/source_batch.h"

namespace rowtide {

// The rows that a target refuses, where each refusal costs it the whole transaction. They are found
// in transactions of their own, so that the real one can be made again without them. One thread at
// a time.
class Culprits {
 public:
  // Writes a batch and rolls it back. Throws as TableWriter::write() does.
  using Trial = std::function<void(const SourceBatch&)>;

  // Searches a batch that was refused for `reason`, by halves, until it knows more than `most`.
  // Returns whether it found any. If not, only several rows together are refused.
  bool search(const SourceBatch& batch, const Problem& reason, std::size_t most,
              const Trial& trial);

  // Why the put of a row, or the delete of a key, is refused. Null if it is not known to be.
  const Problem* of_put(Row row) const { return find(puts_, row); }
  const Problem* of_delete(Row key) const { return find(deletes_, key); }

  std::size_t size() const { return puts_.size() + deletes_.size(); }

 private:
  using Reasons = std::map<std::string, Problem>;  // By the row's digest.

  static const Problem* find(const Reasons& reasons, Row row);

  Reasons puts_;
  Reasons deletes_;
};

}  // namespace rowtide
