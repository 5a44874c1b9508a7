#include "engine/mirror/source_batch.h"

#include <algorithm>

#include "engine/safety/ownership.h"
#include "model/packing.h"

namespace rowtide {

std::size_t SourceBatch::bytes() const {
  std::size_t sum = 0;
  for (const Rows* rows : {&inserts, &upserts}) {
    for (const Row row : *rows) {
      for (const Cell cell : row) sum += cell.value().size();
    }
  }
  return sum;
}

Rows SourceBatch::keys(const std::vector<std::size_t>& key) const {
  Rows all = deletes.slice(0, deletes.size());
  for (const Row row : inserts) all.append(row, key);
  for (const Row row : upserts) all.append(row, key);
  return all;
}

Row SourceBatch::only_put() const {
  if (!deletes.empty()) return {};
  return inserts.empty() ? upserts[0] : inserts[0];
}

void SourceBatch::with_part(std::size_t first, std::size_t count,
                            const std::function<void(const SourceBatch&)>& visit) const {
  visit({overlap(deletes, 0, first, count),
         overlap(inserts, deletes.size() + upserts.size(), first, count),
         overlap(upserts, deletes.size(), first, count), deletes_filtered, is_first_copy});
}

Rows overlap(const Rows& rows, std::size_t start, std::size_t first, std::size_t count) {
  const auto clamped = [&](std::size_t index) {
    return std::clamp(index, start, start + rows.size()) - start;
  };
  return rows.slice(clamped(first), clamped(first + count) - clamped(first));
}

std::string digest_of(Row row) { return short_digest(packed(row)); }

}  // namespace rowtide
