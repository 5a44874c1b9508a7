#include "connectors/postgres/source/publishing.h"

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <set>

#include "connectors/postgres/dialect.h"
#include "connectors/postgres/source/identity.h"
#include "connectors/postgres/source/publication.h"

namespace rowtide::postgres {
namespace {

using std::chrono::milliseconds;

struct Step {
  std::string statement;
  Oid table = 0;  // The one that it locks, if any.
};

// The steps from one look at the publication and the tables.
class PublishingPlan {
 public:
  PublishingPlan(Connection& connection, const SourceNames& names,
                 std::span<const TableName> tables, Stop stop)
      : publication_(connection, with_own_publication(connection, names, stop), stop),
        server_version_(connection.major_version()),
        note_(publication_.note()) {
    note_.slot = names.slot;
    if (publication_.may_add_tables()) relations_ = read_relations(connection, tables, stop);
    for (const Relation& table : relations_) tables_.push_back(&table);
  }

  // Removals go first, because they end harm to the application.
  std::vector<Step> steps(bool within_rights) const {
    if (!publication_.may_add_tables()) return {};
    std::vector<Step> steps;
    if (!publication_.exists()) steps.push_back({publication_.create({})});
    if (publication_.is_managed()) {
      if (publication_.note().slot != note_.slot)
        steps.push_back({note_.statement(publication_.name())});
      const std::set<Oid> wanted = wanted_members();
      for (const auto& [table, member] : publication_.members()) {
        if (!wanted.contains(table)) steps.push_back(removal(table));
      }
      if (!publication_.has_usual_options()) steps.push_back({publication_.set_usual_options()});
    }
    for (const Publication::Entry& entry : publication_.missing_entries(tables_)) {
      if (entry.owned || !within_rights)
        steps.push_back({publication_.add({&entry, 1}), entry.table});
    }
    return steps;
  }

  // The partitioned tables that are members, though only their partitions should be.
  std::vector<const Relation*> unsafe_parents() const {
    std::vector<const Relation*> parents;
    for (const Relation* table : tables_) {
      if (publication_.is_managed() && table->partitioned &&
          publication_.members().contains(table->oid) &&
          !is_safe_to_publish_whole(*table, server_version_)) {
        parents.push_back(table);
      }
    }
    return parents;
  }

  // Takes those out once their partitions are members, or at once if one is being harmed. The note
  // tells whoever last saw the parent as a member that the log has missed nothing since.
  std::vector<Step> handover_steps() const {
    PublicationNote note = note_;
    std::vector<Step> steps;
    for (const Relation* table : unsafe_parents()) {
      const bool is_ready = publication_.missing_entries({&table, 1}).empty();
      if (!is_ready && !logging_problem(*table, {}, server_version_)) continue;
      PublicationNote::Handover handover{.entry = publication_.members().at(table->oid).entry};
      for (const auto& [oid, member] : publication_.members()) {
        handover.last_entry = std::max(handover.last_entry, member.entry);
      }
      note.handovers[table->oid] = handover;
      steps.push_back(removal(table->oid));
    }
    if (!steps.empty()) steps.insert(steps.begin(), {note.statement(publication_.name())});
    return steps;
  }

 private:
  // A partition keeps an entry of its own once it has one, because that shows it was never left
  // out.
  std::set<Oid> wanted_members() const {
    std::set<Oid> wanted;
    for (const Relation& table : relations_) {
      if (table.partitioned) wanted.insert(table.oid);
      for (const Leaf& leaf : table.leaves) {
        if (is_safe_to_publish(table, leaf, server_version_)) wanted.insert(leaf.oid);
      }
    }
    return wanted;
  }

  Step removal(Oid table) const {
    return {fmt::format("ALTER PUBLICATION {} DROP TABLE ONLY {}", quote(publication_.name()),
                        quote(publication_.members().at(table).name)),
            table};
  }

  Publication publication_;
  int server_version_;
  PublicationNote note_;
  std::vector<Relation> relations_;
  std::vector<const Relation*> tables_;
};

// Returns false if the table was locked or has gone. A commit that waited for a standby would keep
// its lock meanwhile, and one that a failover loses only costs a copy.
bool try_step(Connection& connection, const Step& step, milliseconds patience, Stop stop) {
  try {
    connection.run(fmt::format("SET TRANSACTION READ WRITE; SET LOCAL synchronous_commit = local; "
                               "SET LOCAL lock_timeout = {}; {}",
                               patience.count(), step.statement),
                   stop);
    return true;
  } catch (const ServerError& error) {
    const bool may_pass =
        error.is(sqlstate::lock_not_available) || error.is(sqlstate::undefined_table);
    if (step.table == 0 || !may_pass) throw;
    return false;
  }
}

bool is_held_only_by_autovacuum(Connection& connection, Oid table, Stop stop) {
  const Result holders = connection.query(
      R"(SELECT bool_and(l.pid IS NOT NULL AND a.usesysid IS NULL)
         FROM pg_locks l LEFT JOIN pg_stat_activity a USING (pid)
         WHERE l.relation = $1::text::oid
           AND l.database = (SELECT oid FROM pg_database WHERE datname = current_database())
           AND l.mode NOT IN ('AccessShareLock', 'RowShareLock', 'RowExclusiveLock'))",
      {std::to_string(table)}, stop);
  return holders.front().flag(0);
}

// Returns whether it took them all.
bool take_steps(Connection& connection, std::span<const Step> steps, Stop stop) {
  if (steps.empty()) return true;
  const milliseconds deadlock_timeout(
      connection.run("SELECT setting FROM pg_settings WHERE name = 'deadlock_timeout'", stop)
          .front()
          .number<int>(0));
  const milliseconds brief = std::clamp(deadlock_timeout / 4, milliseconds(1), milliseconds(250));
  bool took_all = true;
  for (const Step& step : steps) {
    if (try_step(connection, step, brief, stop)) continue;
    // Autovacuum gives way, but only to a session that has waited for `deadlock_timeout`.
    took_all &= is_held_only_by_autovacuum(connection, step.table, stop) &&
                try_step(connection, step, 2 * deadlock_timeout, stop);
  }
  return took_all;
}

}  // namespace

std::vector<std::string> publishing_statements(Connection& connection, const SourceNames& names,
                                               std::span<const TableName> tables, Stop stop) {
  std::vector<std::string> statements;
  for (Step& step :
       PublishingPlan(connection, names, tables, stop).steps(/*within_rights=*/false)) {
    statements.push_back(std::move(step.statement));
  }
  return statements;
}

bool publish_tables(Connection& connection, const SourceNames& names,
                    std::span<const TableName> tables, Stop stop) {
  const PublishingPlan plan(connection, names, tables, stop);
  const bool took_all = take_steps(connection, plan.steps(/*within_rights=*/true), stop);
  if (plan.unsafe_parents().empty()) return took_all;
  const PublishingPlan rest(connection, names, tables, stop);
  return take_steps(connection, rest.handover_steps(), stop) && took_all;
}

void move_publication(Connection& connection, const SourceNames& names,
                      const std::string& earlier_slot, Stop stop) {
  SourceNames earlier = names;
  earlier.slot = earlier_slot;
  const Publication publication(connection, with_own_publication(connection, earlier, stop), stop,
                                std::span<const Oid>());
  if (!publication.exists() || !publication.is_managed()) return;
  PublicationNote note = publication.note();
  note.slot = names.slot;
  const Step step{note.statement(publication.name())};
  take_steps(connection, {&step, 1}, stop);
}

}  // namespace rowtide::postgres
