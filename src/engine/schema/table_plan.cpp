#include "engine/schema/table_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <utility>

#include "engine/lane/documents.h"
#include "engine/rules/inherited_rules.h"
#include "engine/rules/rule_keeper.h"
#include "engine/schema/change_in_words.h"
#include "engine/schema/cure.h"
#include "engine/schema/evolution.h"
#include "engine/schema/mend.h"
#include "mapping/row_mapper.h"
#include "sdk/event_target.h"

namespace rowtide {
namespace {

Problem shared_without_mark(const Entity& entity) {
  return {.code = "entity.shared_table",
          .summary = fmt::format("{} is shared, and nothing marks the rows that come from {}. They "
                                 "cannot be emptied, resynced or verified.",
                                 to_string(entity.to), entity.stream()),
          .fix = "Give each entity of that table a constant column with a value of its own."};
}

// An entity that has left the pipeline leaves its rows in a shared table. So the others go on
// keeping to the rows that their constant columns mark as theirs.
bool shares_table(const Entity& entity, const Shared<SavedSchema>& before) {
  const auto is_mark = [](const ColumnRule& rule) { return rule.constant.has_value(); };
  return entity.shares_table || (before && before->shares_table &&
                                 std::ranges::any_of(entity.config.rules.columns, is_mark));
}

// A table that has been kept by its key is not reloaded when the source loses the key or the
// replica identity. That is most often a migration's passing state, or one new partition's
// oversight.
bool may_reload(const Entity& entity, const TableSchema& table, const SavedSchema* filled_as) {
  // Only a source that tells which transactions a snapshot saw can go on from one exactly.
  if (!entity.target->traits().reloads_tables || table.seen.empty() || entity.conflict_winner ||
      entity.keeps_departed_rows()) {
    return false;
  }
  return filled_as == nullptr ||
         (filled_as->is_reloaded && (filled_as->source.key.empty() || !table.key.empty()));
}

ColumnRule& rule_for(MappingRules& rules, const std::string& column) {
  const auto found = std::ranges::find(rules.columns, column, &ColumnRule::column);
  return found != rules.columns.end() ? *found : rules.columns.emplace_back(ColumnRule{column});
}

// Under `on_schema_change: ignore`, new columns are skipped and renamed ones keep their place.
void keep_target_as_it_is(const SavedSchema& before, const SourceChange& change, SavedSchema& saved,
                          MappingRules& rules) {
  for (const Column& column : saved.source.columns) {
    const Column* earlier = change.earlier(column);
    if (earlier == nullptr || std::ranges::count(before.ignored, earlier->id) > 0) {
      saved.ignored.push_back(column.id);
      rule_for(rules, column.name) = {.column = column.name, .skip = true};
      continue;
    }
    const auto written =
        std::ranges::find(before.columns, earlier->id, &SavedSchema::Written::source_id);
    if (written != before.columns.end() && written->proposed_name != column.name &&
        std::ranges::count(saved.former_names, column.id, &SavedSchema::FormerName::source_id) >
            0) {
      ColumnRule& rule = rule_for(rules, column.name);
      if (!rule.name && !rule.skip) rule.name = written->proposed_name;
    }
  }
}

Shared<std::string> rule_fingerprint(ColumnRule rule) {
  static const Shared<std::string> of_no_rule = fingerprint({.columns = {ColumnRule{}}});
  rule.column.clear();
  rule.name.reset();
  if (rule == ColumnRule{}) return of_no_rule;
  return fingerprint({.columns = {std::move(rule)}});
}

std::vector<SavedSchema::Written> written_columns(const Mapping& mapping, const Mapping& wanted) {
  std::vector<SavedSchema::Written> columns;
  columns.reserve(wanted.target.columns.size());
  for (std::size_t index = 0; index < wanted.target.columns.size(); ++index) {
    const MappedColumn& proposed = wanted.target.columns[index];
    const auto origin = std::ranges::find_if(mapping.origins, [&](const Mapping::Origin& other) {
      const auto at = static_cast<std::size_t>(&other - mapping.origins.data());
      const Column* ours = source_column(wanted, index);
      const Column* theirs = source_column(mapping, at);
      if (ours != nullptr && theirs != nullptr) return ours->id == theirs->id;
      return ours == theirs && other.rule->column == wanted.origins[index].rule->column;
    });
    if (origin == mapping.origins.end()) continue;  // The target computes it.
    const auto at = static_cast<std::size_t>(origin - mapping.origins.begin());
    const Column* source = source_column(mapping, at);
    columns.push_back({.source_id = source == nullptr ? 0 : source->id,
                       .name = mapping.target.columns[at].name,
                       .proposed_name = proposed.name,
                       .proposed_type = proposed.type.name,
                       .proposed_nullable = proposed.nullable,
                       .in_key = std::ranges::count(mapping.target.key, at) > 0,
                       .rule_fingerprint = rule_fingerprint(*origin->rule)});
  }
  return columns;
}

// Where the target prefers it, rows that changed in place are reported and not sent again.
bool only_reports(const Entity& entity, const SavedSchema& before, const SavedSchema& now) {
  const EventTarget* events = entity.target->events();
  return events != nullptr && !events->event_traits().resends_unlogged_changes &&
         now.source.revision.identity == before.source.revision.identity &&
         now.target_identity == before.target_identity &&
         now.rules_fingerprint == before.rules_fingerprint;
}

Check not_resent(std::string reason) {
  return Check::warning("events tell of every change",
                        {.code = "events.unlogged_change",
                         .summary = "Rows may have changed with no event to tell of it.",
                         .cause = std::move(reason),
                         .fix = "Run `rowtide resync` if consumers need the present rows."});
}

std::vector<Check> entity_checks(const Entity& entity, const TablePlan& table_plan) {
  std::vector<Check> checks;
  if (entity.clash) checks.push_back(Check::failed("the target table is its own", *entity.clash));
  if (entity.atomicity_fault)
    checks.push_back(Check::failed("its tables can change together", *entity.atomicity_fault));
  const std::string& identity = table_plan.saved_schema.target_identity;
  const TableSchema& source = table_plan.saved_schema.source;
  const std::string server = table_plan.table ? table_plan.table->server : "";
  const bool is_other_server = !server.empty() && !source.server.empty() && server != source.server;
  if (!identity.empty() && !is_other_server &&
      (identity == source.revision.identity ||
       (identity == source.identity_as_target && entity.to == source.name))) {
    std::string fix = "Name another database in the target's URL, or another table with `to`.";
    if (server.empty() && !source.server.empty()) {
      fix +=
          " If the two URLs are the right way round and the target began as a copy of the "
          "source, drop the replication slots that it came with.";
    }
    checks.push_back(
        Check::failed("the target table is not the source table",
                      {.code = "entity.copies_onto_itself",
                       .summary = fmt::format("{} would be copied onto itself.", entity.stream()),
                       .fix = std::move(fix)}));
  }
  if (shares_table_unmarked(entity, table_plan.mapping.target)) {
    const auto report = entity.config.existing == Existing::empty || table_plan.mapping.is_reloaded
                            ? Check::failed
                            : Check::warning;
    checks.push_back(report("its rows can be told apart", shared_without_mark(entity)));
  }
  // Where the rules cannot apply to documents at all, the mapping's own complaints about them would
  // only mislead.
  const std::vector<Check> refusals = check_document_rules(entity, source);
  std::ranges::copy(
      with_inheritance(entity, refusals.empty() ? table_plan.mapping.checks : refusals),
      std::back_inserter(checks));
  return checks;
}

// Where the target has the source's inheritance, and a child has an entity of its own, that one
// brings the child's rows. The parent would show them twice if it brought them too.
void omit_delivered_children(const Entity& entity, TablePlan& table_plan) {
  if (!table_plan.table || table_plan.table->children.empty()) return;
  const TableSchema& source = table_plan.saved_schema.source;
  for (const Part& part : source.revision.parts) {
    const std::optional<TableName> to =
        entity.rule_keeper->target_table_of(part.name, entity.config.target);
    if (!to || std::ranges::count(table_plan.table->children,
                                  entity.target->catalog().place(part.name, *to)) == 0) {
      continue;
    }
    table_plan.mapping.selection.omitted_parts.push_back(part.id);
    table_plan.mapping.target.omits_children = true;
  }
}

// A new column whose old rows all have one value needs no copy, if the target can write that value.
void fill_new_columns(const Entity& entity, const SourceChange& change, TablePlan& table_plan) {
  const Mapping& mapping = table_plan.mapping;
  if (table_plan.saved_schema.shares_table) return;
  for (Alteration& alteration : table_plan.alterations) {
    if (alteration.action != Alteration::Action::add) continue;
    const std::vector<MappedColumn>& columns = mapping.target.columns;
    const auto output = static_cast<std::size_t>(
        std::ranges::find(columns, alteration.column, &MappedColumn::name) - columns.begin());
    const Column* source = output == columns.size() ? nullptr : source_column(mapping, output);
    if (source == nullptr || !source->backfill || change.earlier(*source) != nullptr) continue;
    const MappedRows mapped = map_value(mapping, output, *source->backfill);
    if (!mapped.refused.empty()) continue;
    if (const Cell value = mapped.rows[0][0]; value.has_value()) {
      if (!entity.target->tables()->schema().can_fill(columns[output], value.value())) continue;
      alteration.fill = value.value();
    }
    table_plan.filled.push_back(source->id);
  }
}

// For a target of events: no event can name the rows that went with a part, so that is a warning.
// The same goes for a part's unlogged rows, if the target is set not to resend.
void report_part_changes(const Entity& entity, const SavedSchema& before, TablePlan& table_plan) {
  Mend& mend = table_plan.mend;
  if (!mend.vacated.empty()) {
    table_plan.checks.push_back(
        Check::warning("events tell of every delete", departure_without_events()));
  }
  mend = {.unread = std::move(mend.unread)};
  if (!mend.unread.empty() && only_reports(entity, before, table_plan.saved_schema)) {
    table_plan.checks.push_back(not_resent("a part of the table may have rows that the log lacks"));
    mend = {};
  }
}

// A table is only ever dropped by the one entity that has been filling it and may empty it, and
// only if a copy brings back every column that the alterations would have left.
void settle_recreation(const Entity& entity, const Shared<SavedSchema>& before,
                       const std::optional<TargetTable>& altered_table, TablePlan& table_plan) {
  const auto is_copied = [&](const TargetTable::Column& column) {
    return std::ranges::count(table_plan.saved_schema.columns, column.name,
                              &SavedSchema::Written::name) > 0;
  };
  table_plan.replaces_table =
      before && before->target_identity == table_plan.saved_schema.target_identity &&
      entity.may_empty && !table_plan.saved_schema.shares_table &&
      entity.config.on_schema_change != OnSchemaChange::ignore && altered_table &&
      altered_table->columns && std::ranges::all_of(*altered_table->columns, is_copied);
  if (table_plan.replaces_table) {
    table_plan.alterations.clear();
  } else {
    table_plan.target.ddl.clear();
    table_plan.checks.push_back(
        Check::failed("the target table fits", *table_plan.target.needs_recreate));
  }
}

// If a key column was renamed and renamed back between two polls, another column may have had its
// name in the log meanwhile. The catalog shows only that the column was altered, so the lane doubts
// the key until the entries from that time are applied. Returns the resync that is needed if their
// layouts cannot settle the matter.
Cure doubt_key(const SavedSchema& before, const SourceChange& change, TablePlan& table_plan) {
  const Selection& selection = table_plan.mapping.selection;
  for (const std::size_t place : selection.key) {
    const Column& column = selection.columns[place];
    if (!before.doubts_key && !change.alters(column)) continue;
    table_plan.saved_schema.doubts_key = true;
    if (change.hides_borrowed_name(column)) {
      return {fmt::format("another column may have had the name of the key column {}", column.name),
              Sweep::missed};
    }
  }
  return {};
}

// Says what has changed since `before`, and which resync or mend that calls for.
void note_changes(const Entity& entity, const SavedSchema& before, const SourceChange& change,
                  const std::string& evolution_reason, TablePlan& table_plan) {
  Cure cure = cure_for(entity, before, table_plan, change);
  cure.add({evolution_reason});
  const Cure for_key = doubt_key(before, change, table_plan);
  cure.add(for_key);
  table_plan.resync_reason = std::move(cure.reason);
  table_plan.sweep = cure.sweep;
  if (!table_plan.resync_reason.empty() && only_reports(entity, before, table_plan.saved_schema)) {
    table_plan.checks.push_back(not_resent(std::exchange(table_plan.resync_reason, {})));
  }
  table_plan.mend = mend_for(entity, table_plan.mapping.selection, change);
  if (!entity.keeps_rows()) report_part_changes(entity, before, table_plan);

  const std::vector<Column>& columns = table_plan.saved_schema.source.columns;
  table_plan.layout_changed = change.changes_layout();
  table_plan.source_changed =
      table_plan.layout_changed || !for_key.reason.empty() ||
      !change.unlogged_change(columns).empty() ||
      !std::ranges::equal(before.source.columns, columns, {}, &Column::nullable, &Column::nullable);
  if (!table_plan.source_changed) return;
  table_plan.change = change_in_words(before.source, table_plan.saved_schema.source);
  for (const std::string& name : table_plan.saved_schema.retired) {
    if (std::ranges::count(before.retired, name) > 0) continue;
    table_plan.change += fmt::format("{}The target's column {} stays, and is no longer written.",
                                     table_plan.change.empty() ? "" : " ", name);
  }
}

}  // namespace

bool TablePlan::usable() const {
  return std::ranges::count(checks, Check::Outcome::failed, &Check::outcome) == 0;
}

std::vector<std::string> TablePlan::statements(Target& system) const {
  std::vector<std::string> all = target.ddl;
  for (const Alteration& alteration : alterations) {
    std::string statement = system.tables()->schema().render(mapping.target, alteration);
    if (!statement.empty()) all.push_back(std::move(statement));
  }
  return all;
}

TablePlan plan_table(const Entity& entity, const TableSchema& listed,
                     const Shared<SavedSchema>& before, Stop stop,
                     std::optional<std::optional<TargetTable>> described) {
  const TableSchema schema =
      with_entity_columns(entity, listed, before ? &before->source : nullptr, stop);
  const EntityConfig& config = entity.config;
  const bool ignores = config.on_schema_change == OnSchemaChange::ignore;
  const SourceChange change(before ? before->source : schema, schema);
  std::optional<TargetTable> table =
      described ? std::move(*described) : describe_one(entity.target->catalog(), entity.to, stop);
  const bool is_filled = before && table && table->identity == before->target_identity;

  TablePlan table_plan{
      .saved_schema = {.source = schema,
                       .rules_fingerprint = fingerprint(config.rules),
                       .filter_fingerprint = fingerprint({.where = config.rules.where}),
                       .target_identity = table ? table->identity : "",
                       .shares_table = shares_table(entity, before)}};
  SavedSchema& saved = table_plan.saved_schema;
  if (before) saved.former_names = change.former_names(before->former_names);
  MappingRules rules = follow_renames(config.rules, schema, saved.former_names);
  if (before && ignores) keep_target_as_it_is(*before, change, saved, rules);

  const auto map_onto = [&](const std::optional<TargetTable>& existing) {
    return build_mapping({entity.owner, schema, rules, existing, saved.shares_table,
                          may_reload(entity, schema, is_filled ? &*before : nullptr)},
                         *entity.target, stop);
  };
  const Mapping wanted = map_onto(std::nullopt);
  Evolution evolution;
  if (is_filled && entity.keeps_rows()) {
    evolution = evolve({*before, change, wanted, *table,
                        config.on_dropped_column == OnDroppedColumn::drop, saved.shares_table});
    if (ignores) evolution.alterations.clear();
    table = altered(*table, evolution.alterations);
  }
  table_plan.mapping = table ? map_onto(table) : wanted;
  table_plan.table = table;
  table_plan.alterations = std::move(evolution.alterations);
  table_plan.interim = std::move(evolution.interim);
  saved.retired = std::move(evolution.retired);
  saved.is_reloaded = table_plan.mapping.is_reloaded;
  saved.columns = written_columns(table_plan.mapping, wanted);
  omit_delivered_children(entity, table_plan);

  std::vector<Check>& checks = table_plan.checks = entity_checks(entity, table_plan);
  if (table_plan.usable()) {
    table_plan.target = entity.target->catalog().plan(table_plan.mapping.target, stop);
    // The target's warnings are about the table under its old key, which is about to change.
    if (std::ranges::count(table_plan.alterations, Alteration::Action::rekey, &Alteration::action) >
        0) {
      std::erase_if(table_plan.target.checks,
                    [](const Check& check) { return check.outcome == Check::Outcome::warning; });
    }
    checks.insert(checks.end(), table_plan.target.checks.begin(), table_plan.target.checks.end());
    saved.target_fingerprint = table_plan.target.fingerprint;
    fill_new_columns(entity, change, table_plan);
    if (table_plan.target.needs_recreate) settle_recreation(entity, before, table, table_plan);
  }

  if (before) note_changes(entity, *before, change, evolution.resync_reason, table_plan);
  return table_plan;
}

Mapping map_source_side(const Entity& entity, const TableSchema& listed,
                        const Shared<SavedSchema>& before, Stop stop) {
  const TableSchema schema =
      with_entity_columns(entity, listed, before ? &before->source : nullptr, stop);
  MappingRules rules = entity.config.rules;
  if (before) {
    const SourceChange change(before->source, schema);
    rules = follow_renames(rules, schema, change.former_names(before->former_names));
  }
  return build_selection({entity.owner, schema, rules, std::nullopt, shares_table(entity, before),
                          may_reload(entity, schema, before ? &*before : nullptr)},
                         *entity.target);
}

bool shares_table_unmarked(const Entity& entity, const TableMapping& mapping) {
  return entity.shares_table && mapping.scope.empty() && entity.keeps_rows();
}

void require_own_rows(const Entity& entity, const TableMapping& mapping) {
  if (shares_table_unmarked(entity, mapping)) throw Error(shared_without_mark(entity));
}

}  // namespace rowtide
