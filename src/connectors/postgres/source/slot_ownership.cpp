#include "connectors/postgres/source/slot_ownership.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <set>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "clients/pg/server_error.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/source/publication.h"
#include "connectors/postgres/source/slot.h"

namespace rowtide::postgres {
namespace {

std::string place_name(const std::string& database, const std::string& system_id) {
  return fmt::format("database {} of system {}", database, system_id);
}

std::string left_alone(const std::string& thing, std::string_view why, const std::string& drop) {
  return fmt::format("{}, {}. If nothing uses it, run: {};", thing, why, drop);
}

}  // namespace

std::vector<HoldOnSource> survey_slots(Connection& connection, const SourceNames& names,
                                       Stop stop) {
  const std::string here = place_name(connection.database(), connection.system_id(stop));
  std::vector<HoldOnSource> holds;
  for (const Record row : connection.run(
           R"(SELECT slot_name, active, starts_with(slot_name, 'rowtide_'),
                greatest(CASE WHEN pg_is_in_recovery() THEN pg_last_wal_replay_lsn()
                         ELSE pg_current_wal_lsn() END - restart_lsn, 0)
              FROM pg_replication_slots
              WHERE database = current_database() AND plugin = 'pgoutput' ORDER BY slot_name)",
           stop)) {
    const std::string slot = row.text(0);
    holds.push_back({.name = fmt::format("{} {}", slot, here),
                     .title = "replication slot " + slot,
                     .is_named = slot == names.slot,
                     .is_in_use = row.flag(1),
                     .has_default_name = row.flag(2),
                     .bytes = row.number<std::uint64_t>(3)});
  }
  return holds;
}

SlotOwnership::SlotOwnership(Connection& connection, const SourceNames& names, const LogHold& hold,
                             Stop stop)
    : connection_(connection),
      names_(names),
      system_id_(connection.system_id(stop)),
      has_run_(hold.name != ""),
      recorded_place_(place_name(connection.database(), system_id_)) {
  const std::string here = recorded_place_;
  if (!hold.name) {
    recorded_ = likeliest_slot(hold, stop);
  } else if (has_run_) {
    const std::pair<std::string, std::string> parts =
        absl::StrSplit(*hold.name, absl::MaxSplits(' ', 1));
    std::tie(recorded_, recorded_place_) = parts;
  }
  // After the state is lost, the pipeline's slot is recognised by its default name.
  if (recorded_ == names.usual || (recorded_.empty() && names.slot == names.usual)) {
    if (has_slot(names.usual, stop)) own_ = names.usual;
  } else if (has_run_ && recorded_place_ == here && is_at_or_behind(recorded_, hold, stop)) {
    own_ = recorded_;
  }
  if (has_run_ && recorded_place_ != here && recorded_ == names.usual) {
    const std::optional<Slot> slot = read_slot(connection, recorded_, stop);
    owns_slot_elsewhere_ = slot && place_name(slot->database, system_id_) == recorded_place_;
  }
}

// For a state from before slot names were recorded. The slot is the one in the settings, unless
// `slot` was set after the last run. That shows as a slot of the default name that is nearer to the
// journal's end.
std::string SlotOwnership::likeliest_slot(const LogHold& hold, Stop stop) const {
  if (!hold.reached || !is_at_or_behind(names_.usual, hold, stop)) return names_.slot;
  if (!is_at_or_behind(names_.slot, hold, stop)) return names_.usual;
  const auto confirmed = [&](const std::string& name) {
    return read_slot(connection_, name, stop).value_or(Slot()).confirmed;
  };
  return confirmed(names_.usual) > confirmed(names_.slot) ? names_.usual : names_.slot;
}

// Whether the slot exists here and has not moved past the journal's end, as it would if someone
// else had read it.
bool SlotOwnership::is_at_or_behind(const std::string& slot, const LogHold& hold, Stop stop) const {
  const std::optional<Slot> found = read_slot(connection_, slot, stop);
  if (!found || !found->usable_here) return false;
  if (!hold.reached) return true;
  try {
    const LogPosition reached = decode(*hold.reached);
    // The server prints its id with a sign in SQL, and with none over a replication connection.
    return std::to_string(static_cast<std::int64_t>(reached.system_id)) == system_id_ &&
           reached.database == connection_.database() && found->confirmed <= reached.lsn;
  } catch (const Gap&) {
    return false;  // The pipeline had another kind of source.
  }
}

bool SlotOwnership::has_slot(const std::string& name, Stop stop) const {
  return read_slot(connection_, name, stop).value_or(Slot()).usable_here;
}

std::string SlotOwnership::hold_name() const {
  return names_.slot + ' ' + place_name(connection_.database(), system_id_);
}

bool SlotOwnership::claim(Stop stop) const {
  if (owns_named_slot()) return true;
  // Slot names are server-wide, so attach() drops the pipeline's slot in the other database first.
  if (owns_slot_elsewhere_ && recorded_ == names_.slot) return false;
  const std::optional<Slot> slot = read_slot(connection_, names_.slot, stop);
  if (slot) throw Error(slot_taken(names_, *slot, has_run_));
  return false;
}

std::optional<std::string> SlotOwnership::drop_own_slot(Stop stop) const {
  if (owns_slot_elsewhere_) {
    run_once_slot_is_free(connection_, recorded_, drop_slot_statement(recorded_), stop);
    return recorded_;
  }
  return own_ && drop_slot(connection_, *own_, stop) ? own_ : std::nullopt;
}

Released SlotOwnership::release(Stop stop) const {
  Released released;
  if (const auto slot = drop_own_slot(stop))
    released.removed.push_back("replication slot " + *slot);
  const std::string here = place_name(connection_.database(), system_id_);
  if (recorded_place_ != here && !owns_slot_elsewhere_) {
    released.left.push_back(
        left_alone(fmt::format("replication slot {} in {}", recorded_, recorded_place_),
                   "which is no longer the pipeline's source", drop_slot_statement(recorded_)));
  }
  for (const std::string& name : std::set{names_.slot, names_.usual, recorded_}) {
    if (!has_slot(name, stop)) continue;
    released.left.push_back(left_alone("replication slot " + name,
                                       name == recorded_ && recorded_place_ == here
                                           ? "which has been read past this state's position"
                                           : "which this state has no record of",
                                       drop_slot_statement(name)));
  }
  release_publications(released, stop);
  return released;
}

// `slot` is the one that the publication's note names, if it has a note.
bool SlotOwnership::may_have_other_reader(const std::string& slot, Stop stop) const {
  if (names_.publication_is_users && !has_run_) return true;
  if (slot.empty()) return has_slot(names_.usual, stop);
  return has_slot(slot, stop) || (slot != names_.slot && slot != recorded_ && slot != names_.usual);
}

void SlotOwnership::release_publications(Released& released, Stop stop) const {
  std::set<std::string> candidates{names_.publication, names_.usual};
  for (const std::string& slot : {names_.slot, recorded_}) {
    const SourceNames own{.usual = names_.usual, .slot = slot, .publication = names_.usual};
    candidates.insert(with_own_publication(connection_, own, stop).publication);
  }
  std::vector<SourceNames> all;
  for (const std::string& name : candidates) {
    const bool is_named = names_.publication_is_users && name == names_.publication;
    all.push_back({.publication = name, .publication_is_users = is_named});
    all.push_back(for_inserts(all.back()));
  }
  for (const SourceNames& names : all) {
    const std::string& name = names.publication;
    const Publication publication(connection_, names, stop, std::span<const Oid>());
    if (!publication.exists()) continue;
    const std::string thing = "publication " + name;
    const std::string drop = "DROP PUBLICATION " + quote(name);
    if (names.publication_is_users) {
      released.left.push_back(left_alone(thing, "which other readers may share", drop));
    } else if (!publication.is_managed()) {
      released.left.push_back(left_alone(thing, "which Rowtide did not make", drop));
    } else if (may_have_other_reader(publication.note().slot, stop)) {
      released.left.push_back(left_alone(thing, "which a pipeline of this name may read", drop));
    } else {
      connection_.run(fmt::format("BEGIN READ WRITE; {}; COMMIT", drop), stop);
      released.removed.push_back(thing);
    }
  }
}

std::vector<std::string> source_leftovers(const SourceNames& names, const LogHold& hold) {
  const std::string recorded = hold.name.value_or("");
  const std::string slot = recorded.empty() ? names.slot : recorded.substr(0, recorded.find(' '));
  std::vector<std::string> left{left_alone("replication slot " + slot,
                                           "which makes the source keep its log and fills its disk",
                                           drop_slot_statement(slot))};
  if (names.publication_is_users) return left;
  if (slot == names.usual) {
    left.push_back(left_alone("publication " + names.usual, "on the source",
                              fmt::format("DROP PUBLICATION IF EXISTS {}, {}", quote(names.usual),
                                          quote(for_inserts(names).publication))));
  } else {
    // The publication of the usual name may be that of another pipeline with the same name.
    left.push_back(fmt::format(
        "the publications whose comments name the slot {}. Drop those that this shows with it: "
        "SELECT pubname, obj_description(oid, 'pg_publication') FROM pg_publication;",
        slot));
  }
  return left;
}

}  // namespace rowtide::postgres
