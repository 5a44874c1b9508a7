#pragma once

#include <vector>

#include "engine/safety/approval.h"
#include "engine/verify/comparison.h"

namespace rowtide {

// A pipeline's entities, running or not, as `verify` and `quarantine` need them.
// Safe to call from several threads.
class Control {
 public:
  virtual ~Control() = default;

  // They live as long as this object, unless it is revised.
  virtual std::vector<const Entity*> entities() const = 0;

  // See WhenCaughtUp. Throws the entity's problem if it has one.
  virtual void when_caught_up(const Entity& entity, const TableJob& job, Stop stop) = 0;

  // Answers what the entity has asked, before any later job runs.
  virtual void approve(const Entity& entity, Consent consent, Stop stop) = 0;

  // The entity's quarantine has been changed in the store.
  virtual void reload(const Entity& entity) = 0;
};

}  // namespace rowtide
