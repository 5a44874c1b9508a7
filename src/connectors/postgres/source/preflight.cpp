#include "connectors/postgres/source/preflight.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>

#include "connectors/postgres/dialect.h"
#include "connectors/postgres/provider.h"
#include "connectors/postgres/source/eligibility.h"
#include "connectors/postgres/source/parts.h"
#include "connectors/postgres/source/publication.h"
#include "connectors/postgres/source/slot.h"
#include "connectors/postgres/source/slot_ownership.h"
#include "sdk/checks.h"

namespace rowtide::postgres {
namespace {

struct ServerFacts {
  std::string wal_level;
  bool standby = false;
  int most_slots = 0;
  int used_slots = 0;
  bool may_emit_watermarks = false;
  Provider provider;
};

ServerFacts read_server_facts(Connection& connection, Stop stop) {
  const Result result = connection.run(
      R"(SELECT current_setting('wal_level'), pg_is_in_recovery(),
           current_setting('max_replication_slots'), (SELECT count(*) FROM pg_replication_slots),
           (SELECT bool_or(has_function_privilege(oid, 'EXECUTE')) FROM pg_proc
            WHERE proname = 'pg_logical_emit_message' AND proargtypes[2] = 'text'::regtype))",
      stop);
  const Record row = result.front();
  return {row.text(0),        row.flag(1), row.number<int>(2),
          row.number<int>(3), row.flag(4), Provider(connection, stop)};
}

std::optional<Problem> wal_level_problem(const ServerFacts& server) {
  if (server.wal_level == "logical") return std::nullopt;
  return Problem{.code = "postgres.wal_level",
                 .summary = "The source's log does not hold row changes.",
                 .cause = fmt::format("wal_level is {}, and must be logical.", server.wal_level),
                 .fix = server.provider.enable_logical_decoding()};
}

std::optional<Problem> watermark_problem(const Connection& connection, const ServerFacts& server) {
  if (server.standby) {
    return Problem{.code = "postgres.standby",
                   .summary = "Rowtide cannot follow changes on a standby.",
                   .cause = "It writes markers to the log, and a standby takes no writes.",
                   .fix = "Point the source's URL at the primary."};
  }
  if (server.may_emit_watermarks) return std::nullopt;
  return Problem{
      .code = "postgres.permission_denied",
      .summary = "Rowtide may not write markers to the source's log.",
      .cause = "EXECUTE on pg_logical_emit_message has been revoked.",
      .fix = server.provider.run_as_administrator(fmt::format(
          "GRANT EXECUTE ON FUNCTION pg_logical_emit_message({}) TO {};",
          connection.major_version() >= 17 ? "boolean, text, text, boolean" : "boolean, text, text",
          quote(connection.user())))};
}

std::optional<Problem> slot_problem(const SourceNames& names, const std::optional<Slot>& slot,
                                    const ServerFacts& server, bool has_run, bool owns_slot) {
  const std::string& name = names.slot;
  constexpr std::string_view allowed = "abcdefghijklmnopqrstuvwxyz0123456789_";
  if (name.size() > 63 || name.find_first_not_of(allowed) != std::string::npos) {
    return Problem{
        .code = "postgres.bad_name",
        .summary = fmt::format("{} cannot name a replication slot.", name),
        .cause = "A slot's name has up to 63 lower-case letters, digits and underscores.",
        .fix = "Change `slot` on the source."};
  }
  if (owns_slot) return std::nullopt;
  if (slot) return slot_taken(names, *slot, has_run);
  if (server.used_slots < server.most_slots) return std::nullopt;
  return Problem{
      .code = "postgres.no_free_slot",
      .summary = "The source has no free replication slot.",
      .cause = fmt::format("All {} of max_replication_slots are in use.", server.most_slots),
      .fix = "Drop an unused slot, or " + server.provider.raise_limit("max_replication_slots")};
}

// Each cloud provider grants the REPLICATION right in its own way, so the only sure test is to
// connect.
std::optional<Problem> replication_problem(const Endpoint& endpoint, const std::string& user,
                                           const Provider& provider, Stop stop) {
  try {
    Connection(endpoint, Connection::Mode::replication, stop).run("IDENTIFY_SYSTEM", stop);
    return std::nullopt;
  } catch (const Error& error) {
    Problem problem = error.problem();
    if (problem.code == "postgres.permission_denied") {
      problem.code = "postgres.no_replication_right";
      problem.summary = fmt::format("The role {} lacks the REPLICATION right.", user);
      problem.fix = provider.allow_replication(user);
    } else if (problem.code == "postgres.out_of_resources") {
      problem.code = "postgres.no_free_sender";
      problem.summary = "The source has no free WAL sender.";
      problem.fix = "Stop another reader, or " + provider.raise_limit("max_wal_senders");
    }
    return problem;
  }
}

void check_server(Connection& connection, const Endpoint& endpoint, const SourceNames& names,
                  const SourceNeeds& needs, std::vector<Check>& checks, Stop stop) {
  const ServerFacts server = read_server_facts(connection, stop);
  const std::optional<Slot> slot = read_slot(connection, names.slot, stop);
  checks.push_back(check_that("wal_level is logical", wal_level_problem(server)));
  checks.push_back(check_that("the log takes markers", watermark_problem(connection, server)));
  const bool owns_slot = needs.owns_log_reader &&
                         SlotOwnership(connection, names, {needs.log_hold}, stop).owns_named_slot();
  const bool has_run = needs.owns_log_reader && needs.log_hold != "";
  const std::string start = has_run ? "" : endpoint.settings.text("start_lsn");
  checks.push_back(check_that(fmt::format("the replication slot {} is available", names.slot),
                              start.empty() ? slot_problem(names, slot, server, has_run, owns_slot)
                                            : takeover_problem(names.slot, slot, start)));
  // A pipeline that is streaming has shown that it can connect, and may hold the last WAL sender.
  const bool streaming = owns_slot && slot && slot->active;
  checks.push_back(check_that(
      "a replication connection opens",
      streaming ? std::nullopt
                : replication_problem(endpoint, connection.user(), server.provider, stop)));
  if (endpoint.settings.flag("failover") && connection.major_version() < 17) {
    checks.push_back(Check::failed("standbys can keep the slot",
                                   {.code = "postgres.version",
                                    .summary = "A failover slot needs PostgreSQL 17 or later.",
                                    .fix = "Remove `failover` from the source."}));
  }
  if (auto warning = release_warning(connection.version())) {
    checks.push_back(Check::warning("the release decodes every change", std::move(*warning)));
  }
}

std::optional<Problem> reading_problem(Connection& connection, const Relation& table, Stop stop) {
  const std::string user = connection.user();
  std::vector<std::string> grants;
  if (!table.rights.use_schema) {
    grants.push_back(
        fmt::format("GRANT USAGE ON SCHEMA {} TO {}", quote(table.name.schema), quote(user)));
  }
  if (!table.rights.select) {
    grants.push_back(fmt::format("GRANT SELECT ON {} TO {}", quote(table.name), quote(user)));
  }
  if (!grants.empty()) {
    return Problem{.code = "postgres.permission_denied",
                   .summary = fmt::format("Rowtide may not read {}.", to_string(table.name)),
                   .cause = fmt::format("The role {} lacks {}.", user,
                                        table.rights.select ? "USAGE on its schema" : "SELECT"),
                   .fix = run_as("its owner", script(grants))};
  }
  if (!table.rights.all_rows) return row_security_problem(connection, table, stop);
  const auto foreign = std::ranges::find_if(table.leaves, &Leaf::foreign);
  if (foreign == table.leaves.end()) return std::nullopt;
  return Problem{.code = "postgres.foreign_partition",
                 .summary = fmt::format("Rowtide cannot copy {}.", to_string(table.name)),
                 .cause = fmt::format("Its partition or child {} is a foreign table.",
                                      to_string(foreign->name)),
                 .fix = "List the other partitions instead of their parent."};
}

void check_tables(Connection& connection, std::span<const Relation> relations,
                  const SourceNeeds& needs, std::vector<Check>& checks, Stop stop) {
  std::set<std::string> seen;
  const auto add_once = [&](Check check) {
    if (seen.insert(check.name + to_string(check.problem)).second)
      checks.push_back(std::move(check));
  };
  std::map<TableName, const Relation*> by_name;
  for (const Relation& relation : relations) by_name[relation.name] = &relation;
  const std::map<Oid, Problem> stored_elsewhere = tables_stored_elsewhere(connection, stop);
  const auto problem_of = [&](const Relation& table) {
    const auto found = stored_elsewhere.find(table.oid);
    return found == stored_elsewhere.end() ? reading_problem(connection, table, stop)
                                           : found->second;
  };
  for (const Selection& selection : needs.selections) {
    const std::string name = to_string(selection.table);
    const Relation* table = by_name[selection.table];
    const bool exists = table != nullptr;
    add_once(check_that(name + " can be read",
                        exists ? problem_of(*table) : missing_table(selection.table)));
    if (!exists || !needs.follows_changes || !can_be_followed(selection)) continue;
    std::vector<std::string> key;
    for (const std::size_t column : selection.key) key.push_back(selection.columns[column].name);
    const std::string identified = "the log identifies the rows of " + name;
    const int version = connection.major_version();
    const auto problem = selection.is_reloaded ? reloading_problem(*table, version)
                                               : logging_problem(*table, key, version);
    std::optional<Problem> warning;
    if (selection.is_reloaded && !problem) {
      warning = unlogged_column_warning(*table, selection.columns, version);
      if (!warning) warning = reloading_warning(*table, key);
    }
    add_once(warning ? Check::warning(identified, *warning) : check_that(identified, problem));
  }
}

Check check_counting(Connection& connection, Stop stop) {
  const std::string name = "the server counts updates";
  if (counts_edits(connection, stop)) return Check::passed(name);
  return Check::warning(
      name, {.code = "postgres.track_counts",
             .summary = "Tables with no replica identity are copied again and again.",
             .cause = "track_counts is off for the server, the database or a role, so Rowtide "
                      "cannot tell when they have changed.",
             .fix = "Turn track_counts on, or give each such table REPLICA IDENTITY FULL."});
}

void check_publications(Connection& connection, const SourceNames& names,
                        std::span<const Relation> relations, const SourceNeeds& needs,
                        std::vector<Check>& checks, Stop stop) {
  const std::vector<TableName> followed = keyed_tables(needs);
  const std::set keyed(followed.begin(), followed.end());
  const std::set<TableName> reloaded = reloaded_tables(needs);
  const int version = connection.major_version();
  std::vector<const Relation*> tables;  // Those that the publications should carry.
  std::vector<const Relation*> hiding;
  for (const Relation& table : relations) {
    const bool is_reloaded = reloaded.contains(table.name);
    const auto problem =
        is_reloaded ? reloading_problem(table, version) : logging_problem(table, {}, version);
    if (!keyed.contains(table.name) || problem) continue;
    tables.push_back(&table);
    if (hides_edits(table)) hiding.push_back(&table);
  }
  const Hierarchy hierarchy(connection, relations, stop);
  const std::vector<Oid> family = hierarchy.tables();
  const auto check = [&](const Publication& publication, std::span<const Relation* const> its) {
    const std::string name =
        fmt::format("the publication {} can carry the tables", publication.name());
    const auto problems =
        publication.problems(connection, its, hierarchy.uncarried(its, publication), stop);
    if (problems.empty()) checks.push_back(Check::passed(name));
    for (const Problem& problem : problems) checks.push_back(Check::failed(name, problem));
  };
  const Publication publication(connection, names, stop, family);
  if (auto warning = publication.warning(tables)) {
    checks.push_back(Check::warning("new partitions can be updated", std::move(*warning)));
  }
  check(publication, tables);
  if (hiding.empty()) return;
  checks.push_back(check_counting(connection, stop));
  hiding = hierarchy.needing_inserts(hiding, publication);
  if (!hiding.empty()) check(Publication(connection, for_inserts(names), stop, family), hiding);
}

}  // namespace

std::optional<Problem> release_warning(int version) {
  static const std::map<int, int> first_sound_minors{{14, 18}, {15, 13}, {16, 9}, {17, 5}};
  const int major = version / 10'000;
  const int minor = version % 10'000;
  const auto sound = first_sound_minors.find(major);
  if (sound == first_sound_minors.end() || minor >= sound->second) return std::nullopt;
  return Problem{
      .code = "postgres.old_release",
      .summary = fmt::format("PostgreSQL {}.{} can leave changes out of its log.", major, minor),
      .cause = "If a table is written just as it is published, decoding can go on without it.",
      .fix = fmt::format("Update the server to the latest {}.x. Until then, run `rowtide verify` "
                         "after adding a table.",
                         major)};
}

std::vector<Check> check_source(Connection& connection, const Endpoint& endpoint,
                                const SourceNames& names, const SourceNeeds& needs, Stop stop) {
  std::vector<Check> checks;
  if (needs.follows_changes) {
    check_server(connection, endpoint, names, needs, checks, stop);
  }
  std::vector<TableName> selected;
  std::ranges::transform(needs.selections, std::back_inserter(selected), &Selection::table);
  const std::vector<Relation> relations = read_relations(connection, selected, stop);
  check_tables(connection, relations, needs, checks, stop);
  if (needs.follows_changes) check_publications(connection, names, relations, needs, checks, stop);
  return checks;
}

}  // namespace rowtide::postgres
