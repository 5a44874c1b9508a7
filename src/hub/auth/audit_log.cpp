#include "hub/auth/audit_log.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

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

// Visits the entries with ids below `before`, the newest first, until `visit` returns false.
void walk_audit(HubStore& store, std::uint64_t before, const auto& visit) {
  constexpr std::size_t page_size = 1000;
  for (;;) {
    const auto page = store.read(audit_log, before, page_size);
    if (!std::ranges::all_of(page, visit) || page.size() < page_size) return;
    before = page.back().id;
  }
}

bool has_all_words(const Json& entry, const std::vector<std::string>& words) {
  // The console and the docs call a failed sign-in a wrong password.
  std::string text = entry.at("action") == "failed_sign_in" ? "wrong password" : "";
  for (const Json& value : entry) text.append("\n").append(value.get_ref<const std::string&>());
  absl::AsciiStrToLower(&text);
  return std::ranges::all_of(words, [&](const std::string& word) { return text.contains(word); });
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

Json read_audit(HubStore& store, std::uint64_t before, std::size_t limit,
                const std::string& search) {
  const std::vector<std::string> words =
      absl::StrSplit(absl::AsciiStrToLower(search), absl::ByAnyChar(" \t"), absl::SkipEmpty());
  Json found = Json::array();
  walk_audit(store, before, [&](const HubStore::Entry& stored) {
    const Json entry = Json::parse(stored.value);
    if (!has_all_words(entry, words)) return true;
    found.push_back({{"id", std::to_string(stored.id)}});
    found.back().update(entry);
    return found.size() < limit;
  });
  return found;
}

Json read_activity(HubStore& store, const std::string& pipeline, std::size_t limit) {
  Json found = Json::array();
  walk_audit(store, HubStore::end_of_log, [&](const HubStore::Entry& stored) {
    if (!stored.value.contains(pipeline)) return true;
    Json entry = Json::parse(stored.value);
    const std::string action = entry.at("action");
    const std::string subject = entry.at("subject");
    if (!(subject + '/').starts_with(pipeline + '/') || !steers_a_pipeline(action)) return true;
    if (action == "delete_pipeline" || action == "connect_delete") return false;
    entry.erase("token");
    entry.erase("address");
    entry["id"] = std::to_string(stored.id);
    found.push_back(std::move(entry));
    return found.size() < limit && action != "create_pipeline";
  });
  return found;
}

}  // namespace rowtide::hub
