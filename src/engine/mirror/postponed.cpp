#include "engine/mirror/postponed.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <utility>

#include "model/packing.h"

namespace rowtide {

namespace {

constexpr std::size_t most_clashes = 10'000;
constexpr std::size_t most_clash_bytes = std::size_t{16} << 20;
constexpr std::size_t bytes_at_once = std::size_t{1} << 20;

constexpr std::string_view was_deleted = "d";
constexpr std::string_view was_put = "p";

}  // namespace

bool Postponed::hold(Row key, Row row, const Problem& reason) {
  if (clashes_.size() >= most_clashes || bytes_ >= most_clash_bytes) return false;
  Clash clash{Rows(key.size()), Rows(std::max<std::size_t>(1, row.size())), reason};
  clash.key.append_copy(key);
  clash.row.append_copy(row);
  bytes_ += clash.key.bytes() + clash.row.bytes();
  clashes_.insert_or_assign(packed(key), std::move(clash));
  return true;
}

std::vector<Postponed::Clash> Postponed::take_clashes() {
  std::vector<Clash> all;
  all.reserve(clashes_.size());
  for (auto& [key, clash] : std::exchange(clashes_, {})) all.push_back(std::move(clash));
  bytes_ = 0;
  return all;
}

void Postponed::delete_later(const Rows& keys) {
  if (!deletes_ && !keys.empty()) deletes_ = std::make_unique<Spill>(scratch_);
  for (const Row key : keys) deletes_->add({packed(key), was_deleted});
}

bool Postponed::take_deletes(std::size_t key_width, const std::function<void(const Rows&)>& visit) {
  const std::unique_ptr<Spill> noted = std::move(deletes_);
  if (!noted) return false;
  Rows keys(key_width);
  noted->read_groups(bytes_at_once, [&](const std::vector<Spill::Record>& records) {
    absl::flat_hash_map<std::string_view, std::string_view> last;
    for (const auto& [key, what] : records) last[key] = what;
    for (const auto& [key, what] : last) {
      if (what == was_deleted) Unpacker(keys.arena().keep(key)).row(keys);
    }
    if (keys.bytes() >= bytes_at_once) visit(std::exchange(keys, Rows(key_width)));
  });
  if (!keys.empty()) visit(keys);
  return true;
}

void Postponed::supersede(const Rows& keys) {
  for (const Row key : keys) {
    const std::string name = packed(key);
    clashes_.erase(name);
    if (deletes_) deletes_->add({name, was_put});
  }
}

void Postponed::clear() {
  take_clashes();
  deletes_.reset();
}

}  // namespace rowtide
