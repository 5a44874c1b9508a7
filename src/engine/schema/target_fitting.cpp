#include "engine/schema/target_fitting.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "engine/failpoint.h"
#include "engine/lane/signals.h"
#include "engine/schema/source_change.h"

namespace rowtide {
namespace {

std::string script(const Entity& entity, const TablePlan& table_plan) {
  return absl::StrJoin(table_plan.statements(*entity.target), "\n");
}

// Leaves out the parts that are empty.
std::string lines_of(std::vector<std::string> parts) {
  std::erase(parts, "");
  return absl::StrJoin(parts, "\n");
}

// Whether changes from between two polls may mislead, though their layout is the present one. For
// example, changes from before a key became unique may be about two rows with that key.
bool casts_doubt_on_log(const TableSchema& before, const TableSchema& now) {
  // A saved schema from the first release does not tell.
  const bool has_remade_keys =
      !before.revision.keys.empty() && before.revision.keys != now.revision.keys;
  return has_remade_keys || before.unique_keys != now.unique_keys ||
         SourceChange(before, now).may_have_traded_names();
}

void take_step(const Entity& entity, const TableMapping& table, const Alteration& alteration,
               bool may_empty, Stop stop) {
  try {
    return entity.target->tables()->schema().alter(table, alteration, stop);
  } catch (const Error& error) {
    if (alteration.action != Alteration::Action::rekey ||
        error.problem().retry != Retry::without_row) {
      throw;
    }
    if (!may_empty) {
      throw Held({.code = "schema.cannot_follow",
                  .summary = fmt::format("{} has a new key, which the rows of its target table do "
                                         "not fit.",
                                         entity.stream()),
                  .cause = "The table would have to be emptied, and it may hold rows or columns "
                           "that a copy does not bring back.",
                  .fix = "Run `rowtide resync` to have it emptied and copied again."});
    }
  }
  log::info(entity.id, "Emptying the target table, whose rows do not fit the new key.");
  const auto session = entity.target->tables()->open_session({entity.conflict_winner.has_value()});
  const auto writer = session->open_writer(table, stop);
  writer->truncate(stop);
  session->commit(stop);
  entity.target->tables()->schema().alter(table, alteration, stop);
}

void alter_target(const Entity& entity, const TablePlan& table_plan, bool may_empty, Stop stop) {
  for (const Alteration& alteration : table_plan.alterations) {
    try {
      failpoint::around("ddl", entity.id, [&] {
        take_step(entity, table_plan.mapping.target, alteration, may_empty, stop);
      });
    } catch (const Held&) {
      throw;
    } catch (const Error& error) {
      if (error.problem().retry == Retry::with_backoff) throw;
      const std::string statements = script(entity, table_plan);
      throw Held(
          {.code = "schema.cannot_follow",
           .summary = fmt::format("{} has changed, and its target table cannot follow. {}",
                                  entity.stream(), error.problem().summary),
           .cause = lines_of({table_plan.change, error.problem().cause}),
           .fix = "Drop the target table to have it copied anew" +
                  (statements.empty() ? "." : ", or run this on the target:\n" + statements)});
    }
  }
  for (std::string& statement : table_plan.statements(*entity.target)) {
    absl::RemoveExtraAsciiWhitespace(&statement);
    log::info(entity.id, "Ran: " + absl::StrReplaceAll(statement, {{"\n", " "}}));
  }
}

}  // namespace

void hold_for_schema_change(const Entity& entity, const TablePlan& table_plan, EntityState& state) {
  const EntityRecord& record = state.record();
  if (entity.config.on_schema_change != OnSchemaChange::hold || !table_plan.source_changed ||
      !record.shape) {
    return;
  }
  const bool was_altered_by_hand =
      record.altering_to == table_plan.saved_schema.source.revision.definition;
  const bool loses_nothing =
      table_plan.resync_reason.empty() && table_plan.saved_schema.retired == record.shape->retired;
  if (table_plan.alterations.empty() && (was_altered_by_hand || loses_nothing)) return;

  if (!table_plan.alterations.empty())
    state.begin_altering(table_plan.saved_schema.source.revision.definition, std::nullopt);
  std::string fix = "Run `rowtide resync` to accept it, or set `on_schema_change: follow`.";
  if (!table_plan.alterations.empty() || table_plan.replaces_table) {
    fix += " The target needs:\n" + script(entity, table_plan);
  }
  const std::string& reason = table_plan.resync_reason;
  throw Held({.code = "schema.held",
              .summary = fmt::format("{} has changed, and the entity has `on_schema_change: hold`.",
                                     entity.stream()),
              .cause = lines_of({table_plan.change,
                                 reason.empty() ? "" : "It must be copied again: " + reason + "."}),
              .fix = std::move(fix)});
}

void create_target(const Entity& entity, const TablePlan& table_plan, const std::string& signature,
                   Stop stop) {
  TableMapping table = table_plan.mapping.target;
  table.signature = signature;
  failpoint::around("create", entity.id, [&] { entity.target->catalog().create(table, stop); });
}

std::string identity_of_target(const Entity& entity, const TablePlan& table_plan, Stop stop) {
  if (table_plan.table && !table_plan.replaces_table) return table_plan.table->identity;
  return describe_one(entity.target->catalog(), entity.to, stop).value_or(TargetTable{}).identity;
}

void fence_target(const Entity& entity, const TablePlan& table_plan, Stop stop) {
  TableTarget* tables = entity.target->tables();
  if (tables != nullptr && !failpoint::is_planted("no_fence")) {
    tables->fence(table_plan.mapping.target, stop);
  }
}

void fit_target(const Entity& entity, const TablePlan& table_plan, const FittingTerms& terms,
                EntityState& state, Stop stop) {
  fence_target(entity, table_plan, stop);
  SavedSchema saved = table_plan.saved_schema;
  if (!table_plan.alterations.empty()) {
    state.begin_altering(saved.source.revision.definition, table_plan.interim);
  }
  if (table_plan.replaces_table) {
    entity.target->tables()->schema().drop(table_plan.mapping.target, stop);
  }
  create_target(entity, table_plan, terms.signature, stop);
  alter_target(entity, table_plan, terms.may_empty, stop);

  saved.target_identity = identity_of_target(entity, table_plan, stop);
  const bool distrusts_log =
      table_plan.layout_changed || saved.doubts_key ||
      (state->shape && casts_doubt_on_log(state->shape->source, saved.source));
  state.finish_altering(std::move(saved), table_plan.mend, distrusts_log);
}

std::string in_words(const Entity& entity, const TablePlan& table_plan) {
  const std::string ran = script(entity, table_plan);
  const std::string& reason = table_plan.resync_reason;
  return lines_of({table_plan.change,
                   ran.empty() ? "The target table needed no change." : "The target ran:\n" + ran,
                   reason.empty() ? "" : "It resyncs, because " + reason + "."});
}

bool is_half_altered(const EntityRecord& record, const TablePlan& table_plan) {
  return !record.altering_to.empty() &&
         record.altering_to != table_plan.saved_schema.source.revision.definition;
}

}  // namespace rowtide
