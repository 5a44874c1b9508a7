#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include "hub/auth/role.h"
#include "hub/json.h"
#include "hub/storage/hub_store.h"

namespace rowtide::hub {

// In bytes. A subject or a detail is cut there.
inline constexpr std::size_t longest_audit_text = 2000;

// Who did what, for the audit log.
struct AuditEntry {
  Caller caller;
  std::string address;
  std::string action;  // A route's id, or the like.
  std::string subject;
  std::string detail;
};

// Adds the entry to the audit log and to the program's log. The action has already happened, so a
// failure of the store is logged and not thrown.
void record_audit(HubStore& store, const AuditEntry& entry);

// Up to `limit` entries with ids below `before`, the newest first. Each has all the words of
// `search` somewhere, in any letter case.
Json read_audit(HubStore& store, std::uint64_t before, std::size_t limit,
                const std::string& search = "");

// The part of the log that any viewer may read: what was done to a pipeline since it was made, and
// by whom, the newest first.
Json read_activity(HubStore& store, const std::string& pipeline, std::size_t limit);

}  // namespace rowtide::hub
