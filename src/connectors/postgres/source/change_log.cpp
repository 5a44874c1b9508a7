// The write-ahead log as a ChangeLog: a publication chooses the tables, and a slot keeps the log.

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/mutex.h"
#include "clients/pg/database_identity.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/source/context.h"
#include "connectors/postgres/source/eligibility.h"
#include "connectors/postgres/source/parts.h"
#include "connectors/postgres/source/publication.h"
#include "connectors/postgres/source/slot.h"
#include "connectors/postgres/source/slot_ownership.h"
#include "connectors/postgres/source/transactions.h"

namespace rowtide::postgres {
namespace {

using std::chrono::milliseconds;

struct Step {
  std::string statement;
  Oid table = 0;  // The table that the statement locks, if any.
};

// Works out the statements that make the publications carry a pipeline's tables and, if Rowtide
// manages them, no others. It reads the publications and the tables once.
class PublishingPlan {
 public:
  // `names` are from with_own_publication().
  PublishingPlan(Connection& connection, const SourceNames& names,
                 std::span<const TableName> tables, const std::set<TableName>& reloaded, Stop stop)
      : publication_(connection, names, stop),
        inserts_(connection, for_inserts(names), stop),
        server_version_(connection.major_version()),
        note_(publication_.note()) {
    note_.slot = names.slot;
    if (publication_.may_add_tables() || !reloaded.empty())
      relations_ = read_relations(connection, tables, stop);
    for (const Relation& table : relations_) {
      tables_.push_back(&table);
      if (reloaded.contains(table.name) && hides_edits(table)) hiding_.push_back(&table);
    }
    if (hiding_.empty() || publication_.is_managed()) return;
    hiding_ = Hierarchy(connection, relations_, stop).needing_inserts(hiding_, publication_);
  }

  // `within_rights` leaves out the tables that the role does not own.
  std::vector<Step> steps(bool within_rights) const {
    return steps_for(publication_, tables_, note_, within_rights);
  }

  // The publication of inserts is made only once a table needs it.
  std::vector<Step> insert_steps(bool within_rights) const {
    const auto is_addable = [&](const Publication::Entry& entry) {
      return entry.owned || !within_rights;
    };
    if (!inserts_.exists() && std::ranges::none_of(inserts_.missing_entries(hiding_), is_addable))
      return {};
    return steps_for(inserts_, hiding_, {.slot = note_.slot}, within_rights);
  }

  bool has_inserts() const { return inserts_.exists() && inserts_.has_its_operations(); }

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

  // Removes each unsafe parent once its partitions are members, or at once if the application's
  // writes to one of them are failing. The handover in the note shows that the log has missed
  // nothing since the parent was a member.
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
      steps.push_back(removal(publication_, table->oid));
    }
    if (!steps.empty()) steps.insert(steps.begin(), {note.statement(publication_.name())});
    return steps;
  }

 private:
  // Removals go first, because a table that is unsafe to publish is making the application's writes
  // fail.
  static std::vector<Step> steps_for(const Publication& publication,
                                     std::span<const Relation* const> tables,
                                     const PublicationNote& note, bool within_rights) {
    if (!publication.may_add_tables()) return {};
    std::vector<Step> steps;
    if (!publication.exists()) steps.push_back({publication.create({})});
    if (publication.is_managed()) {
      if (publication.note().slot != note.slot)
        steps.push_back({note.statement(publication.name())});
      const std::set<Oid> wanted = wanted_members(publication, tables);
      for (const auto& [table, member] : publication.members()) {
        if (!wanted.contains(table)) steps.push_back(removal(publication, table));
      }
      if (!publication.has_usual_options()) steps.push_back({publication.set_usual_options()});
    }
    for (const Publication::Entry& entry : publication.missing_entries(tables)) {
      if (entry.owned || !within_rights)
        steps.push_back({publication.add({&entry, 1}), entry.table});
    }
    return steps;
  }

  // A partition keeps its own entry once it has one, since an unchanged entry shows that the
  // partition was never left out of the log.
  static std::set<Oid> wanted_members(const Publication& publication,
                                      std::span<const Relation* const> tables) {
    std::set<Oid> wanted;
    for (const Relation* table : tables) {
      if (table->partitioned) wanted.insert(table->oid);
      for (const Leaf* leaf : publication.leaves_of(*table)) wanted.insert(leaf->oid);
    }
    return wanted;
  }

  static Step removal(const Publication& publication, Oid table) {
    return {fmt::format("ALTER PUBLICATION {} DROP TABLE ONLY {}", quote(publication.name()),
                        quote(publication.members().at(table).name)),
            table};
  }

  Publication publication_;
  Publication inserts_;
  int server_version_;
  PublicationNote note_;
  std::vector<Relation> relations_;
  std::vector<const Relation*> tables_;
  std::vector<const Relation*> hiding_;  // Those that need `inserts_`.
};

// Returns false if the table was locked or is gone. The commit does not wait for a standby, because
// it would hold its lock meanwhile, and losing it in a failover only costs a copy.
bool try_step(Connection& connection, const Step& step, milliseconds lock_timeout, Stop stop) {
  try {
    connection.run(fmt::format("SET TRANSACTION READ WRITE; SET LOCAL synchronous_commit = local; "
                               "SET LOCAL lock_timeout = {}; {}",
                               lock_timeout.count(), step.statement),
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

// Returns whether every step succeeded. Each locks one table, has a transaction of its own, and
// gives up well before `deadlock_timeout`, so it never deadlocks with the application.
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

// After the `slot` setting has changed: makes the note on the pipeline's publication name the new
// slot.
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

class PostgresChangeLog final : public ChangeLog, public ReplicationSlot {
 public:
  explicit PostgresChangeLog(SourceContext& source) : source_(source) {}

  std::vector<std::string> plan(const SourceNeeds& needs, Stop stop) override {
    if (!needs.follows_changes) return {};
    const auto connection = source_.catalog.lease(stop);
    const PublishingPlan publishing(*connection,
                                    with_own_publication(*connection, source_.names, stop),
                                    keyed_tables(needs), reloaded_tables(needs), stop);
    std::vector<std::string> statements;
    for (const Step& step : publishing.steps(/*within_rights=*/false))
      statements.push_back(step.statement);
    for (const Step& step : publishing.insert_steps(/*within_rights=*/false))
      statements.push_back(step.statement);
    if (!needs.owns_log_reader && !source_.takes_over())
      statements.push_back(create_slot_command(source_.names.slot));
    return terminated(statements);
  }

  bool publish(std::span<const TableName> tables, const std::set<TableName>& reloaded,
               Stop stop) override {
    const Lock one_at_a_time(publishing_);
    const auto connection = source_.catalog.lease(stop);
    const SourceNames names = with_own_publication(*connection, source_.names, stop);
    const PublishingPlan first(*connection, names, tables, reloaded, stop);
    bool took_all = take_steps(*connection, first.steps(/*within_rights=*/true), stop);
    if (!first.unsafe_parents().empty()) {
      const PublishingPlan rest(*connection, names, tables, reloaded, stop);
      took_all &= take_steps(*connection, rest.handover_steps(), stop);
    }
    const std::vector<Step> insert_steps = first.insert_steps(/*within_rights=*/true);
    took_all &= take_steps(*connection, insert_steps, stop);
    if (first.has_inserts() || !insert_steps.empty()) source_.inserts_switch.note_publication();
    return took_all;
  }

  LogHold attach(const LogHold& earlier, const WaitReporter& waiting, Stop stop) override {
    Connection replication(source_.endpoint, Connection::Mode::replication, stop);
    admit_replication(replication, source_.address, source_.catalog, stop);
    const SlotOwnership ownership(replication, source_.names, earlier, stop);
    if (source_.takes_over() && !has_streamed_) {
      return {ownership.hold_name(),
              encode(take_over_slot(replication, source_.names.slot,
                                    source_.endpoint.settings.text("start_lsn"), stop))};
    }
    ownership.claim(stop);
    ownership.drop_own_slot(stop);
    const auto report = [&] {
      const std::vector<OpenTransaction> open =
          open_transactions(*source_.catalog.lease(stop), stop);
      if (!open.empty()) waiting(waiting_for(open));
    };
    const bool reads_inserts = source_.inserts_switch.start_over(stop);
    LogPosition position = create_slot(replication, source_.names.slot, report, stop);
    position.reads_inserts = reads_inserts;
    return {ownership.hold_name(), encode(position)};
  }

  ReplicationSlot* slot() override { return this; }

  // Only log that has been flushed is decoded.
  LogStatus status(Stop stop) override {
    const Result result = source_.catalog.lease(stop)->query(
        R"(SELECT log_end - '0/0', (extract(epoch FROM clock_timestamp()) * 1e6)::int8,
             (SELECT greatest(log_end - restart_lsn, 0) FROM pg_replication_slots
              WHERE slot_name = $1::text)
           FROM (SELECT CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
                        ELSE pg_current_wal_flush_lsn() END) AS now (log_end))",
        {source_.names.slot}, stop);
    const Record row = result.front();
    return {.held_bytes = row.cell(2).has_value() ? std::optional(row.number<std::uint64_t>(2))
                                                  : std::nullopt,
            .clock = CommitTime(std::chrono::microseconds(row.number<std::int64_t>(1))),
            .is_reached_at = [end = row.number<Lsn>(0)](const Position& position) {
              return decode(position).lsn >= end;
            }};
  }

  void recall(const TableSchema& table) override { source_.known_parts.learn(table); }

  std::unique_ptr<ChangeStream> open_stream(std::vector<TableName> tables, const Position& from,
                                            Stop stop) override {
    has_streamed_ = true;
    return start_stream(source_, tables, from, stop);
  }

  // The commit is synchronous because only flushed log is decoded, and local because a watermark
  // need not wait for a standby.
  void emit_watermark(const TableName& table, const std::string& token, Stop stop) override {
    source_.inserts_switch.await(table, stop);
    source_.catalog.lease(stop)->query(
        "SELECT set_config('synchronous_commit', 'local', true), "
        "pg_logical_emit_message(true, $1::text, $2::text)",
        {source_.names.watermark_prefix, token}, stop);
  }

  std::optional<std::string> claim(const LogHold& hold, Stop stop) override {
    // A slot that is to be taken over is another reader's by definition. attach() checks it.
    if (source_.takes_over() && hold.name == "") return std::nullopt;
    const auto connection = source_.catalog.lease(stop);
    const SlotOwnership ownership(*connection, source_.names, hold, stop);
    const bool exists = ownership.claim(stop);
    if (const auto earlier = ownership.earlier_slot())
      move_publication(*connection, source_.names, *earlier, stop);
    return exists ? std::optional(ownership.hold_name()) : std::nullopt;
  }

  std::vector<HoldOnSource> survey(Stop stop) override {
    return survey_slots(*source_.catalog.lease(stop), source_.names, stop);
  }

  void evict_reader(Stop stop) override {
    source_.catalog.lease(stop)->query(
        R"(SELECT pg_terminate_backend(a.pid)
           FROM pg_replication_slots s JOIN pg_stat_activity a ON a.pid = s.active_pid
           WHERE s.slot_name = $1::text AND s.database = current_database()
             AND a.usename = session_user)",
        {source_.names.slot}, stop);
  }

  Released release(const LogHold& hold, Stop stop) override {
    const auto connection = source_.catalog.lease(stop);
    return SlotOwnership(*connection, source_.names, hold, stop).release(stop);
  }

  std::vector<std::string> leftovers(const LogHold& hold) const override {
    return source_leftovers(source_.names, hold);
  }

 private:
  SourceContext& source_;
  Mutex publishing_;  // Guards no field: it makes calls of publish() take turns.
  // Once set, attach() is a recovery from a gap, so it makes a new slot and ignores `start_lsn`.
  std::atomic<bool> has_streamed_ = false;
};

}  // namespace

std::unique_ptr<ChangeLog> make_change_log(SourceContext& source) {
  return std::make_unique<PostgresChangeLog>(source);
}

}  // namespace rowtide::postgres
