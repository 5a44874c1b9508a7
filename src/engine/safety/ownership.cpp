#include "engine/safety/ownership.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>
#include <xxhash.h>

#include <algorithm>
#include <utility>

#include "engine/failpoint.h"

namespace rowtide {
namespace {

// The store gets a digest of each address, which is short and shows nobody's keys.
std::vector<std::string> row_digests(const Rows& addresses) {
  std::vector<std::string> digests;
  digests.reserve(addresses.size());
  for (const Row address : addresses) {
    const std::string_view bytes = address[0].value();
    XXH128_canonical_t digest;
    XXH128_canonicalFromHash(&digest, XXH3_128bits(bytes.data(), bytes.size()));
    digests.emplace_back(std::begin(digest.digest), std::end(digest.digest));
  }
  return digests;
}

}  // namespace

std::vector<bool> Ownership::are_foreign(const Rows& addresses) const {
  std::vector<bool> flags(addresses.size());
  if (!has_foreign_rows() || addresses.empty()) return flags;
  if (failpoint::is_planted("sweep_takes_foreign_rows")) return flags;
  const std::vector<std::string> digests = row_digests(addresses);
  const std::vector<std::string> found = store_->foreign_rows_among(id_, digests);
  const absl::flat_hash_set<std::string_view> listed(found.begin(), found.end());
  for (std::size_t row = 0; row < digests.size(); ++row) flags[row] = listed.contains(digests[row]);
  return flags;
}

Rows Ownership::own_among(const Rows& addresses) const {
  const std::vector<bool> foreign = are_foreign(addresses);
  Rows own;
  for (std::size_t row = 0; row < addresses.size(); ++row) {
    if (!foreign[row]) own.append(addresses[row]);
  }
  return own;
}

void Ownership::claim(const Rows& addresses) {
  if (!has_foreign_rows() || addresses.empty()) return;
  const auto listed = store_->foreign_rows_among(id_, row_digests(addresses));
  if (!listed.empty()) store_->update_foreign_rows(id_, {}, listed);
}

void Ownership::disown(const Rows& addresses) {
  if (store_ != nullptr) store_->update_foreign_rows(id_, row_digests(addresses), {});
}

void Ownership::save(const std::function<void(OwnershipRecord&)>& change) {
  if (store_ == nullptr) return;
  OwnershipRecord record = unsaved_ ? *unsaved_ : store_->ownership(id_).value();
  change(record);
  store_->save_ownership(record);
  state_ = record.rows;
  unsaved_.reset();
}

void Ownership::settle(State state) {
  save([&](OwnershipRecord& record) { record.rows = state; });
}

void Ownership::forget_columns(std::span<const std::string> names) {
  save([&](OwnershipRecord& record) {
    std::erase_if(record.columns, [&](const OwnershipRecord::Column& column) {
      return std::ranges::count(names, column.name) > 0;
    });
  });
}

std::string short_digest(std::string_view text) {
  return fmt::format("{:016x}", XXH3_64bits(text.data(), text.size()));
}

}  // namespace rowtide
