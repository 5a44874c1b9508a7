#include "engine/capture/retention.h"

#include <algorithm>

#include "engine/failpoint.h"

namespace rowtide {

Offset Retention::pin(const std::string& entity, const std::string& stream) {
  const Lock lock(mutex_);
  const Offset end = journal_.range(stream).end;
  pins_[entity] = {stream, end};
  return end;
}

void Retention::hold(const std::string& entity, const std::string& stream, Offset checkpoint) {
  const Lock lock(mutex_);
  pins_[entity] = {stream, checkpoint};
}

void Retention::release(const std::string& entity) {
  const Lock lock(mutex_);
  pins_.erase(entity);
}

std::optional<Offset> Retention::checkpoint(const std::string& entity) const {
  const Lock lock(mutex_);
  const auto found = pins_.find(entity);
  return found == pins_.end() ? std::nullopt : std::optional(found->second.offset);
}

void Retention::trim() {
  // A pin taken after the floors are read is at or past them, because a stream's end only rises.
  Journal::Floors floors;
  {
    const Lock lock(mutex_);
    for (const std::string& stream : journal_.streams())
      floors[stream] = journal_.range(stream).end;
    for (const auto& [entity, held] : pins_) {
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
  const Lock lock(mutex_);
  if (const Offset end = journal_.range(stream).end; end > 0) wipe_before_[stream] = end;
}

void Retention::wipe_if_due() {
  Journal::Floors due;
  Lock lock(mutex_);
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
  const Lock lock(mutex_);
  protected_.insert(entity);
}

Journal::Floors Retention::protected_floors() const {
  Journal::Floors floors;
  for (const auto& [entity, held] : pins_) {
    if (!protected_.contains(entity)) continue;
    Offset& floor = floors.try_emplace(held.stream, held.offset).first->second;
    floor = std::min(floor, held.offset);
  }
  return floors;
}

std::uint64_t Retention::protected_bytes() const {
  const Lock lock(mutex_);
  std::uint64_t bytes = 0;
  for (const auto& [stream, floor] : protected_floors()) bytes += journal_.size(stream, floor);
  return bytes;
}

std::optional<std::string> Retention::furthest(const BytesBehind& bytes_behind) const {
  std::optional<std::string> found;
  std::uint64_t most = 0;
  for (const auto& [entity, held] : pins_) {
    const std::uint64_t behind = bytes_behind(entity, held);
    if (behind > most) found = entity;
    most = std::max(most, behind);
  }
  return found;
}

std::optional<std::string> Retention::furthest_protected() const {
  const Lock lock(mutex_);
  return furthest([this](const std::string& entity, const Pin& held) REQUIRES(mutex_) {
    return protected_.contains(entity) ? journal_.size(held.stream, held.offset) : 0;
  });
}

std::optional<std::string> Retention::release_furthest_behind() {
  const Lock lock(mutex_);
  const Journal::Floors floors = protected_floors();
  auto entity = furthest([&](const std::string&, const Pin& held) -> std::uint64_t {
    const auto floor = floors.find(held.stream);
    if (floor == floors.end()) return journal_.size(held.stream, held.offset);
    if (floor->second <= held.offset) return 0;
    const std::uint64_t behind = journal_.size(held.stream, held.offset);
    return behind - std::min(behind, journal_.size(held.stream, floor->second));
  });
  if (entity) pins_.erase(*entity);
  return entity;
}

}  // namespace rowtide
