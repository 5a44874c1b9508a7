#include "hub/auth/audit_log.h"

#include <algorithm>
#include <array>
#include <utility>

#include "base/log.h"

namespace rowtide::hub {
namespace {

constexpr std::string_view audit_log = "audit";
constexpr std::size_t audit_entries_kept = 100'000;

std::string as_one_line(const AuditEntry& entry) {
  std::string words = entry.action;
  const auto add = [&](const char* lead, const std::string& part) {
    if (!part.empty()) words += lead + part.substr(0, longest_audit_text);
  };
  add(" ", entry.subject);
  add(" by ", entry.caller.user);
  add(" with token ", entry.caller.token);
  add(" from ", entry.address);
  add(": ", entry.detail);
  std::ranges::replace(words, '\n', ' ');  // A line break would let a user forge a line of the log.
  return words;
}

// Judges by the action's name, since the subject could as well be a user or a channel of the same
// name as the pipeline.
bool steers_a_pipeline(std::string_view action) {
  constexpr std::array endings{"_pipeline",   "_entities", "_entity",
                               "_quarantine", "_job",      "_schedule"};
  return action.starts_with("connect_") ||
         std::ranges::any_of(endings, [&](const char* end) { return action.ends_with(end); });
}

}  // namespace

void record_audit(HubStore& store, const AuditEntry& entry) {
  const std::string line = to_line({{"time", to_text(now())},
                                    {"user", entry.caller.user},
                                    {"token", entry.caller.token},
                                    {"address", entry.address},
                                    {"action", entry.action},
                                    {"subject", entry.subject.substr(0, longest_audit_text)},
                                    {"detail", entry.detail.substr(0, longest_audit_text)}});
  log::info("audit", as_one_line(entry));
  try {
    store.append(audit_log, line, audit_entries_kept);
  } catch (const Error& error) {
    log::error("audit", error.problem());
  }
}

Json read_audit(HubStore& store, std::uint64_t before, std::size_t limit) {
  Json entries = Json::array();
  for (const HubStore::Entry& entry : store.read(audit_log, before, limit)) {
    entries.push_back({{"id", std::to_string(entry.id)}});
    entries.back().update(Json::parse(entry.value));
  }
  return entries;
}

Json read_activity(HubStore& store, const std::string& pipeline, std::size_t limit) {
  constexpr std::size_t page_size = 1000;
  Json found = Json::array();
  for (std::uint64_t before = HubStore::end_of_log;;) {
    const auto page = store.read(audit_log, before, page_size);
    for (const HubStore::Entry& stored : page) {
      before = stored.id;
      if (!stored.value.contains(pipeline)) continue;
      Json entry = Json::parse(stored.value);
      const std::string action = entry.at("action");
      const std::string subject = entry.at("subject");
      if (!(subject + '/').starts_with(pipeline + '/') || !steers_a_pipeline(action)) continue;
      if (action == "delete_pipeline" || action == "connect_delete") return found;
      entry.erase("token");
      entry.erase("address");
      entry["id"] = std::to_string(stored.id);
      found.push_back(std::move(entry));
      if (found.size() == limit || action == "create_pipeline") return found;
    }
    if (page.size() < page_size) return found;
  }
}

}  // namespace rowtide::hub
