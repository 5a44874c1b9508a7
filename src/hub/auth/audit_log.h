#pragma once

#include <cstdint>
#include <string>

#include "api/server/schema.h"
#include "hub/auth/role.h"
#include "hub/storage/hub_store.h"

namespace rowtide::hub {

// In bytes. A subject or a detail is cut there.
inline constexpr std::size_t longest_audit_text = 2000;

struct AuditEntry {
  Caller caller;
  std::string address;
  std::string action;  // A route's id, or the like.
  std::string subject;
  std::string detail;
};

// Also writes it to the program's log. What it records has happened, so it throws no Error.
void record_audit(HubStore& store, const AuditEntry& entry);

// Up to `limit` with ids below `before`, the newest first.
Json read_audit(HubStore& store, std::uint64_t before, std::size_t limit);
Schema audit_entry_schema();

// The part of the log that any viewer may read: what was done to a pipeline since it was made, and
// by whom, the newest first.
Json read_activity(HubStore& store, const std::string& pipeline, std::size_t limit);
Schema activity_schema();

}  // namespace rowtide::hub
