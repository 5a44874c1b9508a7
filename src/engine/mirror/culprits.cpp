#include "engine/mirror/culprits.h"

namespace rowtide {

bool Culprits::search(const SourceBatch& batch, const Problem& reason, std::size_t most,
                      const Trial& trial) {
  const std::size_t known = size();
  const auto search_half = [&](const SourceBatch& half) {
    if (size() > most) return;
    try {
      trial(half);
    } catch (const Error& error) {
      if (error.problem().retry != Retry::without_row) throw;
      search(half, error.problem(), most, trial);
    }
  };
  if (const std::size_t middle = batch.size() / 2; middle > 0) {
    batch.with_part(0, middle, search_half);
    batch.with_part(middle, batch.size() - middle, search_half);
  } else if (batch.deletes.empty()) {
    puts_[digest_of(batch.only_put())] = reason;
  } else {
    deletes_[digest_of(batch.deletes[0])] = reason;
  }
  return size() > known;
}

const Problem* Culprits::find(const Reasons& reasons, Row row) {
  const auto found = reasons.find(digest_of(row));
  return found == reasons.end() ? nullptr : &found->second;
}

}  // namespace rowtide
