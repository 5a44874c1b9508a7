#include "engine/mirror/existing_keys.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>

namespace rowtide {

ExistingKeys::ExistingKeys(const OpenTable& table, Stop stop, const WriteLog* uncommitted)
    : table_(table), reader_(table.open_reader(stop)), uncommitted_(uncommitted) {}

std::vector<bool> ExistingKeys::taken(const Rows& keys, Stop stop) {
  std::vector<bool> answers(keys.size());
  const MappedRows mapped = table_.mapper.map_keys(keys);
  if (mapped.rows.empty() || (uncommitted_ != nullptr && uncommitted_->was_emptied()))
    return answers;

  const Rows addresses = reader_->addresses(mapped.rows, stop);
  absl::flat_hash_set<std::string> found;
  const auto note = [&](const Rows& batch) {
    for (const Row row : batch) found.emplace(row[0].value());
  };
  reader_->fetch(addresses, Reader::Detail::addresses, table_.entity.config.copy.batch, note, stop);

  const std::vector<std::size_t> kept = kept_rows(keys, mapped);
  const std::vector<bool> written = uncommitted_ != nullptr ? uncommitted_->written(addresses, 0)
                                                            : std::vector<bool>(kept.size());
  for (std::size_t index = 0; index < kept.size(); ++index) {
    answers[kept[index]] =
        !written[index] && found.contains(std::string(addresses[index][0].value()));
  }
  return answers;
}

void ExistingKeys::require_free(const Rows& keys, Stop stop) {
  const std::vector<bool> answers = taken(keys, stop);
  const auto first = std::find(answers.begin(), answers.end(), true);
  if (first == answers.end()) return;
  const Row key = keys[static_cast<std::size_t>(first - answers.begin())];
  throw Error({.code = "row.exists",
               .summary = fmt::format("The target already has a row of {} ({}).",
                                      table_.entity.stream(), table_.mapper.describe_key(key)),
               .cause = "The entity has `on_duplicate_key: fail`.",
               .fix = "Delete that row from the target, or choose `upsert` or `skip`."});
}

std::vector<std::size_t> kept_rows(const Rows& rows, const MappedRows& mapped) {
  std::vector<std::size_t> kept;
  kept.reserve(rows.size());
  auto filtered = mapped.filtered.begin();
  auto refused = mapped.refused.begin();
  for (std::size_t row = 0; row < rows.size(); ++row) {
    if (filtered != mapped.filtered.end() && *filtered == row) {
      ++filtered;
    } else if (refused != mapped.refused.end() && refused->row == row) {
      ++refused;
    } else {
      kept.push_back(row);
    }
  }
  return kept;
}

}  // namespace rowtide
