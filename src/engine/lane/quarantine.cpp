#include "engine/lane/quarantine.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/failpoint.h"
#include "model/packing.h"

namespace rowtide {

Quarantine::Quarantine(Store& store, std::string entity, SharedStatus& status)
    : store_(store), entity_(std::move(entity)), status_(status) {
  for (const QuarantinedRow& row : store_.quarantine(entity_)) {
    keys_.insert(row.key);
    if (row.problem.conflict) conflicts_[row.key] = row.problem;
  }
  has_new_conflicts_ = !conflicts_.empty();
  show_count();
}

void Quarantine::update(std::span<const QuarantinedRow> refused, const Rows& written) {
  const Lock lock(mutex_);
  std::set<std::string> freed;
  for (const Row key : written) {
    if (const auto parked = keys_.find(packed(key)); parked != keys_.end()) freed.insert(*parked);
  }
  std::size_t added = 0;
  for (const QuarantinedRow& row : refused) {
    freed.erase(row.key);
    if (!keys_.contains(row.key)) ++added;
  }
  if (refused.empty() && freed.empty()) return;
  if (keys_.size() - freed.size() + added > capacity) {
    throw Error({.code = "quarantine.full",
                 .summary = fmt::format("More than {} rows are refused.", capacity),
                 .cause = to_string(refused.front().problem),
                 .fix = "Mend what refuses them and run `rowtide quarantine retry`, or let "
                        "`if_unfit` choose a loss."});
  }

  failpoint::around("quarantine", entity_, [&] {
    store_.update_quarantine(entity_, refused, std::vector(freed.begin(), freed.end()));
  });
  for (const std::string& key : freed) {
    keys_.erase(key);
    conflicts_.erase(key);
  }
  for (const QuarantinedRow& row : refused) {
    keys_.insert(row.key);
    conflicts_.erase(row.key);
    if (row.problem.conflict) conflicts_[row.key] = row.problem;
    has_new_conflicts_ |= row.problem.conflict;
  }
  show_count();
}

void Quarantine::clear() {
  const Lock lock(mutex_);
  if (keys_.empty()) return;
  store_.update_quarantine(entity_, {}, std::vector(keys_.begin(), keys_.end()));
  keys_.clear();
  conflicts_.clear();
  show_count();
}

bool Quarantine::empty() const {
  const Lock lock(mutex_);
  return keys_.empty();
}

std::size_t Quarantine::count_of(const Rows& keys) const {
  const Lock lock(mutex_);
  std::size_t count = 0;
  for (const Row key : keys) count += keys_.count(packed(key));
  return count;
}

Rows Quarantine::keys(Which which, std::size_t width) const {
  const Lock lock(mutex_);
  Rows keys(width);
  for (const std::string& key : keys_) {
    if (which == Which::conflicts && !conflicts_.contains(key)) continue;
    Unpacker(keys.arena().keep(key)).row(keys);
    if (std::ranges::any_of(keys[keys.size() - 1], &Cell::is_null)) keys.truncate(keys.size() - 1);
  }
  return keys;
}

bool Quarantine::has_new_conflicts() const {
  const Lock lock(mutex_);
  return has_new_conflicts_ && !conflicts_.empty();
}

void Quarantine::retried() {
  const Lock lock(mutex_);
  has_new_conflicts_ = false;
}

std::optional<Problem> Quarantine::first_conflict() const {
  const Lock lock(mutex_);
  if (conflicts_.empty()) return std::nullopt;
  return conflicts_.begin()->second;
}

void Quarantine::show_count() {
  const std::size_t count = keys_.size();
  status_.update([count](EntityStatus& status) { status.quarantined = count; });
}

}  // namespace rowtide
