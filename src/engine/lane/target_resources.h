#pragma once

#include <atomic>
#include <map>
#include <memory>
#include <set>
#include <span>
#include <string>
#include <unordered_set>

#include "base/memory_budget.h"
#include "base/mutex.h"
#include "base/scheduler.h"
#include "config/pipeline.h"
#include "engine/group/group.h"
#include "engine/lane/lookahead.h"
#include "engine/lane/source_share.h"

namespace rowtide {

// The lanes that wait for a watermark, so that only those are woken when one passes. Safe to call
// from several threads.
class WatermarkWaiters {
 public:
  void add(GroupMember& lane);
  void remove(GroupMember& lane);
  void wake_all();

 private:
  Mutex mutex_;
  std::unordered_set<GroupMember*> lanes_ GUARDED_BY(mutex_);
};

// The target tables that have yet to be copied. Where foreign keys are in force, a table's copy
// waits for those of its parents. Safe to call from several threads.
class PendingCopies {
 public:
  void note(const Entity& entity, bool is_pending);
  // Whether any of these tables on the entity's target is pending.
  bool has_any(const Entity& entity, std::span<const TableName> tables) const;
  bool empty() const;

 private:
  mutable Mutex mutex_;
  // The ids of the entities, by target and table.
  std::map<std::pair<std::string, TableName>, std::set<std::string>> pending_ GUARDED_BY(mutex_);
};

// What the lanes of one target share. Each target has its own, so that a stuck one cannot hold up
// the others.
struct TargetResources {
  static constexpr std::size_t threads = 8;
  static constexpr std::size_t copies = 3;

  TargetResources(std::size_t memory, std::size_t readers)
      : budget(memory), source_share(readers), scheduler(threads, copies) {}

  // Cancels the work in hand, and waits for it. No other starts.
  void stop() {
    group.stop();
    scheduler.stop();
  }

  // Counts an open table in the budget, for as long as the result lasts.
  [[nodiscard]] std::shared_ptr<void> charge_for(const Entity& entity, const TableSchema& table);

  MemoryBudget budget;
  std::atomic<bool> has_warned_of_memory = false;
  SourceShare source_share;
  Scheduler scheduler;
  Group group;
  WatermarkWaiters waiters;
  PendingCopies pending_copies;
  Lookahead lookahead;
};

// By the target's name.
std::map<std::string, TargetResources> resources_for(const PipelineConfig& config);

}  // namespace rowtide
