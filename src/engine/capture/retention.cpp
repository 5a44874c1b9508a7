#include "engine/capture/retention.h"

#include <algorithm>

#include "engine/failpoint.h"

namespace rowtide {

Offset Retention::pin(const std::string& entity, const std::string& stream) {
  const std::lock_guard lock(mutex_);
  const Offset end = journal_.range(stream).end;
  holds_[entity] = {stream, end};
  return end;
}

void Retention::hold(const std::string& entity, const std::string& stream, Offset checkpoint) {
  const std::lock_guard lock(mutex_);
  holds_[entity] = {stream, checkpoint};
}

void Retention::release(const std::string& entity) {
  const std::lock_guard lock(mutex_);
  holds_.erase(entity);
}

std::optional<Offset> Retention::checkpoint(const std::string& entity) const {
  const std::lock_guard lock(mutex_);
  const auto found = holds_.find(entity);
  return found == holds_.end() ? std::nullopt : std::optional(found->second.offset);
}

void Retention::trim() {
  // A pin taken after this is at or past every floor, because ends only rise.
  Journal::Floors floors;
  {
    const std::lock_guard lock(mutex_);
    for (const std::string& stream : journal_.streams())
      floors[stream] = journal_.range(stream).end;
    for (const auto& [entity, held] : holds_) {
      if (failpoint::is_planted("trim_ignores_checkpoints")) break;
      floors[held.stream] = std::min(floors[held.stream], held.offset);
    }
  }
  failpoint::before("trim");
  journal_.trim(floors);
  failpoint::after("trim");
  wipe_if_due();
}

void Retention::wipe_when_trimmed(const std::string& stream) {
  const std::lock_guard lock(mutex_);
  if (const Offset end = journal_.range(stream).end; end > 0) wipe_before_[stream] = end;
}

void Retention::wipe_if_due() {
  Journal::Floors due;
  std::unique_lock lock(mutex_);
  for (const auto& [stream, end] : wipe_before_) {
    if (journal_.range(stream).first >= end) due[stream] = end;
  }
  lock.unlock();
  if (due.empty() || !journal_.wipe_trimmed()) return;
  lock.lock();
  std::erase_if(wipe_before_, [&](const auto& wanted) {
    return due.contains(wanted.first) && due.at(wanted.first) == wanted.second;
  });
}

void Retention::protect(const std::string& entity) {
  const std::lock_guard lock(mutex_);
  protected_.insert(entity);
}

Journal::Floors Retention::protected_floors() const {
  Journal::Floors floors;
  for (const auto& [entity, held] : holds_) {
    if (!protected_.contains(entity)) continue;
    Offset& floor = floors.try_emplace(held.stream, held.offset).first->second;
    floor = std::min(floor, held.offset);
  }
  return floors;
}

std::uint64_t Retention::protected_bytes() const {
  const std::lock_guard lock(mutex_);
  std::uint64_t bytes = 0;
  for (const auto& [stream, floor] : protected_floors()) bytes += journal_.size(stream, floor);
  return bytes;
}

std::optional<std::string> Retention::furthest_protected() const {
  const std::lock_guard lock(mutex_);
  std::optional<std::string> furthest;
  std::uint64_t most = 0;
  for (const auto& [entity, held] : holds_) {
    if (!protected_.contains(entity)) continue;
    const std::uint64_t behind = journal_.size(held.stream, held.offset);
    if (behind > most) furthest = entity;
    most = std::max(most, behind);
  }
  return furthest;
}

std::optional<std::string> Retention::release_furthest_behind() {
  const std::lock_guard lock(mutex_);
  std::optional<std::string> furthest;
  std::uint64_t most = 0;
  const Journal::Floors floors = protected_floors();
  for (const auto& [entity, held] : holds_) {
    const auto floor = floors.find(held.stream);
    if (floor != floors.end() && floor->second <= held.offset) continue;
    std::uint64_t behind = journal_.size(held.stream, held.offset);
    if (floor != floors.end())
      behind -= std::min(behind, journal_.size(held.stream, floor->second));
    if (behind > most) {
      most = behind;
      furthest = entity;
    }
  }
  if (furthest) holds_.erase(*furthest);
  return furthest;
}

}  // namespace rowtide
