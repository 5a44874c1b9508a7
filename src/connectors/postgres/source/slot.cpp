#include "connectors/postgres/source/slot.h"

#include <fmt/core.h>

#include <chrono>
#include <utility>

#include "base/pattern.h"
#include "connectors/postgres/dialect.h"

namespace rowtide::postgres {
namespace {

// The end of the server's log.
LogPosition identify_system(Connection& replication, Stop stop) {
  const Result result = replication.run("IDENTIFY_SYSTEM", stop);
  const Record row = result.front();
  return {.system_id = row.number<std::uint64_t>(0),
          .timeline = row.number<std::uint32_t>(1),
          .lsn = parse_lsn(row.text(2)),
          .database = row.text(3)};
}

void require_same_history(Connection& replication, const LogPosition& saved, const LogPosition& now,
                          Stop stop) {
  if (now.system_id != saved.system_id || now.database != saved.database) {
    throw_gap(fmt::format("The position is from database {} of system {}; this is {} of {}.",
                          saved.database, saved.system_id, now.database, now.system_id));
  }
  bool continues = now.timeline == saved.timeline;
  if (now.timeline > saved.timeline) {
    const Result history = replication.run(fmt::format("TIMELINE_HISTORY {}", now.timeline), stop);
    continues = history_includes(history.front().text(1), saved);
  }
  if (!continues || now.lsn < saved.lsn) {
    throw_gap(
        fmt::format("The server was restored or promoted without {} of timeline {}. It is at {} of "
                    "timeline {}.",
                    lsn_text(saved.lsn), saved.timeline, lsn_text(now.lsn), now.timeline));
  }
}

Problem cannot_take_over(const std::string& name, std::string cause, std::string fix) {
  return {.code = "postgres.cannot_take_over",
          .summary = fmt::format("Rowtide cannot take over the replication slot {}.", name),
          .cause = std::move(cause),
          .fix = std::move(fix)};
}

}  // namespace

// The name is a literal, because a replication connection takes no parameters. to_jsonb() reads the
// columns that only versions 16 and 17 have.
std::optional<Slot> read_slot(Connection& connection, const std::string& name, Stop stop) {
  const Result result = connection.run(
      fmt::format(R"(SELECT database = current_database() AND plugin = 'pgoutput', active,
                       wal_status = 'lost' OR to_jsonb(s) ->> 'conflicting' = 'true'
                         OR to_jsonb(s) ->> 'invalidation_reason' IS NOT NULL,
                       coalesce(confirmed_flush_lsn, '0/0'), to_jsonb(s) ->> 'failover' = 'true',
                       coalesce(database, '')
                     FROM pg_replication_slots s WHERE slot_name = {}::text)",
                  literal(name)),
      stop);
  if (result.empty()) return std::nullopt;
  const Record row = result.front();
  return Slot{.usable_here = row.flag(0),
              .active = row.flag(1),
              .lost = row.flag(2),
              .confirmed = parse_lsn(row.text(3)),
              .fails_over = row.flag(4),
              .database = row.text(5)};
}

Problem slot_taken(const SourceNames& names, const Slot& slot, bool has_run) {
  Problem problem{.code = "postgres.slot_exists",
                  .summary = fmt::format("The replication slot {} already exists.", names.slot),
                  .cause = "It belongs to another database or another kind of reader.",
                  .fix = "Give the pipeline another name, or set `slot` on its source."};
  if (!slot.usable_here) return problem;
  if (slot.active) {
    problem.cause = "Another session is reading it.";
    problem.fix +=
        " To take it over from Debezium, stop that, and pass --offsets with the connector file.";
    return problem;
  }
  const std::string drop = drop_slot_statement(names.slot) + ';';
  if (has_run) {
    problem.cause =
        "Another reader may depend on it: this pipeline did not make it, or it has been read past "
        "the pipeline's position, as it also has after a restore of the state.";
    problem.fix =
        "If the source's URL or `slot` was edited, put it back. Otherwise set `slot` to an unused "
        "name or, if nothing else reads this one, run: " +
        drop;
    return problem;
  }
  problem.cause = "This state folder has no record of it, so another reader may depend on it.";
  problem.fix = fmt::format(
      "Use the --state folder that made it, give the pipeline another name, or set `slot`. To take "
      "it over from Debezium, pass --offsets with the connector file. If it is left over, {}",
      names.slot == names.usual ? "remove it with `rowtide drop`." : "run: " + drop);
  return problem;
}

std::optional<Problem> takeover_problem(const std::string& name, const std::optional<Slot>& slot,
                                        const std::string& start) {
  static const Pattern lsn("[0-9A-F]{1,8}/[0-9A-F]{1,8}");
  if (!lsn.matches(start))
    return cannot_take_over(name, "`start_lsn` is not a position in the log.",
                            "Write it as PostgreSQL does: 16/B374D848.");
  if (!slot || !slot->usable_here || slot->lost) {
    return cannot_take_over(name,
                            "This database has no such slot of pgoutput, or has invalidated it.",
                            "Check the slot's name. If it is gone, start with a new snapshot.");
  }
  if (slot->active) {
    return cannot_take_over(name, "Another session is reading it.",
                            "Stop that reader, and then fetch its offsets again.");
  }
  if (slot->confirmed <= parse_lsn(start)) return std::nullopt;
  return cannot_take_over(
      name,
      fmt::format("It has moved on to {}, so the changes from {} to there cannot be read.",
                  lsn_text(slot->confirmed), start),
      fmt::format("Fetch the offsets again, now that the reader has stopped. If you know that only "
                  "it has moved the slot, use `start_lsn: {}` or the offset {{\"lsn\": {}}}.",
                  lsn_text(slot->confirmed), slot->confirmed));
}

void run_once_slot_is_free(Connection& connection, const std::string& name, const std::string& sql,
                           Stop stop) {
  const Clock::time_point deadline = Clock::now() + std::chrono::seconds(3);
  while (true) {
    try {
      connection.run(sql, stop);
      return;
    } catch (const ServerError& error) {
      if (!error.is(sqlstate::object_in_use)) throw;
      if (Clock::now() >= deadline) {
        throw Error({.code = "postgres.slot_in_use",
                     .summary = fmt::format("Another session is reading the slot {}.", name),
                     .cause = error.problem().cause,
                     .fix = "Stop the other reader. One that has died lets go within a minute.",
                     .retry = Retry::with_backoff});
      }
    }
    sleep_for(std::chrono::milliseconds(100), stop);
  }
}

std::string drop_slot_statement(const std::string& name) {
  return fmt::format("SELECT pg_drop_replication_slot({})", literal(name));
}

bool drop_slot(Connection& connection, const std::string& name, Stop stop) {
  const std::optional<Slot> slot = read_slot(connection, name, stop);
  if (!slot || !slot->usable_here) return false;
  run_once_slot_is_free(connection, name, drop_slot_statement(name), stop);
  return true;
}

void require_not_ahead(Connection& connection, const std::string& name, Lsn saved, Stop stop) {
  const std::optional<Slot> slot = read_slot(connection, name, stop);
  if (!slot || slot->confirmed <= saved) return;
  throw_gap(fmt::format(
      "The replication slot {} is at {}, ahead of the saved position {}. It was made again or "
      "read by someone else, or the state folder was restored.",
      name, lsn_text(slot->confirmed), lsn_text(saved)));
}

std::string create_slot_command(const std::string& name) {
  return fmt::format("CREATE_REPLICATION_SLOT {} LOGICAL pgoutput NOEXPORT_SNAPSHOT", quote(name));
}

LogPosition create_slot(Connection& replication, const std::string& name,
                        const std::function<void()>& waiting, Stop stop) {
  LogPosition position = identify_system(replication, stop);
  replication.run("SET lock_timeout = 0", stop);
  const Result created = replication.run_patiently(create_slot_command(name), waiting, stop);
  position.lsn = parse_lsn(created.front().text(1));
  return position;
}

LogPosition take_over_slot(Connection& replication, const std::string& name,
                           const std::string& start, Stop stop) {
  if (auto problem = takeover_problem(name, read_slot(replication, name, stop), start)) {
    throw Error(std::move(*problem));
  }
  LogPosition position = identify_system(replication, stop);
  if (parse_lsn(start) > position.lsn) {
    throw Error(cannot_take_over(
        name, fmt::format("The server's log ends at {}, before {}.", lsn_text(position.lsn), start),
        "Check that the offsets are from this server."));
  }
  position.lsn = parse_lsn(start);
  return position;
}

void enable_failover(Connection& replication, const std::string& name, Stop stop) {
  const std::optional<Slot> slot = read_slot(replication, name, stop);
  if (!slot || slot->fails_over || slot->active) return;
  replication.run(fmt::format("ALTER_REPLICATION_SLOT {} (FAILOVER true)", quote(name)), stop);
}

LogPosition resume_at(Connection& replication, const std::string& name, const LogPosition& saved,
                      Stop stop) {
  LogPosition position = identify_system(replication, stop);
  require_same_history(replication, saved, position, stop);

  const std::optional<Slot> slot = read_slot(replication, name, stop);
  if (!slot || !slot->usable_here) throw_gap(fmt::format("The replication slot {} is gone.", name));
  if (slot->lost) {
    throw_gap(fmt::format(
        "The server invalidated the replication slot {}, as it does past max_slot_wal_keep_size.",
        name));
  }
  position.lsn = saved.lsn;
  position.reads_inserts = saved.reads_inserts;
  return position;
}

}  // namespace rowtide::postgres
