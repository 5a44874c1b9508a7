#include "engine/lane/target_resources.h"

#include <algorithm>
#include <cstdint>

#include "base/log.h"

namespace rowtide {

void WatermarkWaiters::add(GroupMember& lane) {
  const Lock lock(mutex_);
  lanes_.insert(&lane);
}

void WatermarkWaiters::remove(GroupMember& lane) {
  const Lock lock(mutex_);
  lanes_.erase(&lane);
}

void WatermarkWaiters::wake_all() {
  const Lock lock(mutex_);
  for (GroupMember* lane : lanes_) lane->wake(/*ends_backoff=*/false);
}

void PendingCopies::note(const Entity& entity, bool is_pending) {
  if (entity.atomicity != Atomicity::strict) return;
  const Lock lock(mutex_);
  const auto table = pending_.try_emplace({entity.config.target, entity.to}).first;
  if (is_pending) {
    table->second.insert(entity.id);
  } else {
    table->second.erase(entity.id);
  }
  if (table->second.empty()) pending_.erase(table);
}

bool PendingCopies::has_any(const Entity& entity, std::span<const TableName> tables) const {
  const Lock lock(mutex_);
  return std::ranges::any_of(tables, [&](const TableName& table) REQUIRES(mutex_) {
    return pending_.contains({entity.config.target, table});
  });
}

bool PendingCopies::empty() const {
  const Lock lock(mutex_);
  return pending_.empty();
}

std::shared_ptr<void> TargetResources::charge_for(const Entity& entity, const TableSchema& table) {
  // Its lane, schemas, mapping and statements, as `./dev bench many-tables` measures them.
  constexpr std::size_t bytes_per_table = 14'000;
  constexpr std::size_t bytes_per_column = 1'100;
  auto charge = budget.charge(bytes_per_table + bytes_per_column * table.columns.size());
  if (budget.is_overdrawn() && !has_warned_of_memory.exchange(true)) {
    log::warn(
        entity.config.target,
        {.code = "config.memory",
         .summary = "Its tables need more memory than the pipeline's `memory` leaves them.",
         .cause = "Each takes about 14 kB, and 1 kB more for each of its columns.",
         .fix = "Raise `memory`. Until then Rowtide keeps its batches small, and may exceed it."});
  }
  return charge;
}

namespace {

// What is left of the pipeline's `memory` for each target, after the program, capture and caches.
std::size_t batch_memory_per_target(const PipelineConfig& config) {
  const std::size_t overhead = std::min(config.memory / 2, 80 * mebibyte);
  return std::max(MemoryBudget::least_for_batches,
                  (config.memory - overhead) / config.targets.size());
}

}  // namespace

std::map<std::string, TargetResources> resources_for(const PipelineConfig& config) {
  // Every source has at least this many connections for copies, unless it is set to have fewer.
  constexpr std::size_t connections = 4;
  const std::size_t targets = config.targets.size();
  const std::size_t readers =
      targets <= 1 ? SIZE_MAX : std::max<std::size_t>(1, connections / targets);
  std::map<std::string, TargetResources> resources;
  for (const TargetConfig& target : config.targets) {
    resources.try_emplace(target.name, batch_memory_per_target(config), readers);
  }
  return resources;
}

}  // namespace rowtide
