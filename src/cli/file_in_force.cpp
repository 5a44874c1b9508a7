#include "cli/file_in_force.h"

#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <set>
#include <vector>

#include "base/log.h"
#include "hub/pipelines/requests.h"
#include "hub/pipelines/running_entities.h"

namespace rowtide::cli {
namespace {

constexpr std::size_t most_mismatches_named = 20;

using Fingerprints = std::map<EntityKey, std::string>;

// The tables that the file's wildcards can match. With the source out of reach, the known ones.
std::set<TableName> tables_for_wildcards(const PipelineConfig& config, const Systems& systems,
                                         Stop stop) {
  if (std::ranges::none_of(config.entities, &EntityConfig::is_wildcard)) return {};
  try {
    const auto listed = systems.source().catalog().list_tables(stop);
    return {listed.begin(), listed.end()};
  } catch (const Error& error) {
    log::debug("source", error.what());
    return {};
  }
}

std::vector<std::string> mismatches(const Fingerprints& in_file, const Fingerprints& running,
                                    const std::vector<TableName>& tables, bool only_reads) {
  std::vector<std::string> lines;
  const auto note = [&](const EntityKey& key, std::string_view words) {
    const auto names_it = [&](const TableName& pattern) { return is_named(key.table, pattern); };
    if (!tables.empty() && std::ranges::none_of(tables, names_it)) return;
    lines.push_back(fmt::format("{} -> {} {}.", to_string(key.table), key.target, words));
  };
  for (const auto& [key, fingerprint] : in_file) {
    if (!running.contains(key)) {
      note(key, "is in the file, but is not running");
    } else if (running.at(key) != fingerprint) {
      note(key, "is running with another mapping or database");
    }
  }
  // It does no harm to compare, or wait for, more than the file has.
  for (const auto& [key, fingerprint] : running) {
    if (!only_reads && !in_file.contains(key)) note(key, "is running, but is not in the file");
  }
  return lines;
}

}  // namespace

void require_file_in_force(const PipelineConfig& config, const std::vector<std::string>& tables,
                           const std::string& action,
                           const std::function<std::optional<Json>()>& ask_entities, Stop stop) {
  const Systems systems(config);
  // They are listed first, so that the process has had the chance to see each.
  std::set<TableName> known = tables_for_wildcards(config, systems, stop);
  const std::optional<Json> answer = ask_entities();
  if (!answer) return;
  Fingerprints running;
  for (const Json& one : answer->at("entities")) {
    const TableName table{one.at("schema"), one.at("name")};
    running[{table, one.at("target")}] = one.at("fingerprint");
    known.insert(table);
  }
  Fingerprints in_file;
  for (const Entity& entity : resolve_entities(config, systems, {}, known)) {
    in_file[entity.key()] = supervisor::fingerprint(config, entity);
  }

  std::vector<std::string> lines = mismatches(in_file, running, supervisor::parse_tables(tables),
                                              action == "verify" || action == "wait");
  if (lines.empty()) return;
  if (const std::size_t count = lines.size(); count > most_mismatches_named) {
    lines.resize(most_mismatches_named);
    lines.push_back(fmt::format("And {} more.", count - most_mismatches_named));
  }
  throw Error({.code = "pipeline.file_changed",
               .summary = fmt::format(
                   "{} is not running as its file now has it, so nothing was done.", config.name),
               .cause = absl::StrJoin(lines, "\n"),
               .fix =
                   "Send `rowtide run` SIGHUP to reload the file. For a hub, `rowtide apply` the "
                   "file, or `rowtide export` the hub's. Or name only other tables."});
}

}  // namespace rowtide::cli
