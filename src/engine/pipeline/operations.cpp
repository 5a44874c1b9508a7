#include "engine/pipeline/operations.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/log.h"
#include "engine/capture/saved_hold.h"
#include "engine/events/event_sender.h"
#include "engine/mirror/row_writer.h"
#include "engine/pipeline/release.h"
#include "engine/safety/recognition.h"

namespace rowtide {
namespace {

bool matches(const TableName& pattern, const TableName& table) {
  return (pattern.schema.empty() || pattern.schema == table.schema) &&
         (pattern.name.empty() || pattern.name == table.name);
}

bool is_chosen(std::span<const TableName> patterns, const TableName& table) {
  return patterns.empty() || std::ranges::any_of(patterns, [&](const TableName& pattern) {
           return matches(pattern, table);
         });
}

void require_known(std::span<const TableName> patterns, const auto& members, const auto& table_of) {
  for (const TableName& pattern : patterns) {
    if (std::ranges::any_of(members,
                            [&](const auto& one) { return matches(pattern, table_of(one)); }))
      continue;
    throw Error({.code = "config.unknown_table",
                 .summary = fmt::format("The pipeline has no table {}.", to_string(pattern)),
                 .fix = "Name a source table that `rowtide plan` lists."});
  }
}

// A pipeline whose journal cannot be read must still be removable.
LogHold hold_to_release(PipelineState& state) {
  try {
    return saved_hold(state.store(), state.open_journal().get());
  } catch (const Error& error) {
    log::warn("journal", error.problem());
    return saved_hold(state.store());
  }
}

}  // namespace

std::vector<const Entity*> choose_entities(const Control& control,
                                           std::span<const TableName> tables) {
  std::vector<const Entity*> entities = control.entities();
  require_known(tables, entities, [](const Entity* one) { return one->config.table; });
  std::erase_if(entities, [&](const Entity* one) { return !is_chosen(tables, one->config.table); });
  return entities;
}

std::vector<Verification> verify(Control& control, std::span<const Entity* const> entities,
                                 CompareMode mode, const std::filesystem::path& scratch,
                                 Stop stop) {
  std::vector<Verification> results;
  const bool has_tables = !std::ranges::all_of(entities, &Entity::takes_events);
  for (const Entity* entity : entities) {
    if (has_tables && entity->takes_events()) continue;
    const auto when_caught_up = [&](const TableJob& job) {
      control.when_caught_up(*entity, job, stop);
    };
    try {
      const bool repairs = mode == CompareMode::repair;
      if (repairs) control.approve(*entity, {.covers_sweep = false}, stop);
      const Differences found = compare(mode, when_caught_up, scratch, stop);
      if (repairs) control.approve(*entity, {}, stop);
      // A sweep that was waiting has nothing left to delete, and ends before this job runs.
      if (repairs && found.extra > 0) when_caught_up([](const auto&, Stop) {});
      results.push_back({entity, found});
    } catch (const Cancelled&) {
      throw;
    } catch (const std::exception& failure) {
      const Problem problem = problem_of(failure);
      if (!is_dropped(*entity, problem)) results.push_back({entity, {}, problem});
    }
  }
  return results;
}

std::vector<Answered> list_questions(Store& store, std::span<const TableName> tables,
                                     Consent consent) {
  std::vector<EntityRecord> records = store.entities();
  require_known(tables, records, [](const EntityRecord& record) { return record.table; });
  std::vector<Answered> questions;
  for (EntityRecord& record : records) {
    if (!is_chosen(tables, record.table)) continue;
    if (auto question = give_consent(record, consent)) {
      questions.push_back({{record.table, record.target}, std::move(*question)});
    }
  }
  return questions;
}

void answer_in_store(Store& store, std::span<const Answered> questions, Consent consent) {
  for (EntityRecord& record : store.entities()) {
    const EntityKey key{record.table, record.target};
    if (std::ranges::count(questions, key, &Answered::entity) > 0 &&
        give_consent(record, consent)) {
      store.save_entity(record);
    }
  }
}

std::vector<ParkedRow> list_quarantine(Store& store, std::span<const TableName> tables) {
  const std::vector<EntityRecord> records = store.entities();
  require_known(tables, records, [](const EntityRecord& record) { return record.table; });
  std::vector<ParkedRow> rows;
  for (const EntityRecord& record : records) {
    if (!is_chosen(tables, record.table)) continue;
    for (QuarantinedRow& row : store.quarantine(record.id)) {
      rows.push_back({record.table, record.target, std::move(row)});
    }
  }
  return rows;
}

void retry_quarantine(Control& control, Store& store, std::span<const Entity* const> entities,
                      Stop stop) {
  const auto retry = [](const std::shared_ptr<OpenTable>& table, Stop lane_stop) {
    const EntityConfig::Changes& config = table->entity.config.changes;
    const std::size_t width = table->mapping.selection.key.size();
    if (width == 0) return;  // Its rows cannot be found again.
    const Rows keys = table->quarantine.keys(Quarantine::Which::all, width);
    if (table->entity.takes_events()) {
      EventSender(*table, table->mapping, lane_stop).refresh(keys, lane_stop);
      return;
    }
    RowWriter(*table, config.method, config.batch, lane_stop)
        .refresh(keys, table->recent_transactions, lane_stop);
  };
  for (const Entity* entity : entities) {
    if (store.quarantine(entity->id).empty()) continue;
    control.reload(*entity);  // The cure may have been a change to the target table.
    control.when_caught_up(*entity, retry, stop);
  }
}

void discard_quarantine(Control& control, Store& store, std::span<const Entity* const> entities) {
  for (const Entity* entity : entities) {
    std::vector<std::string> keys;
    for (QuarantinedRow& row : store.quarantine(entity->id)) keys.push_back(std::move(row.key));
    if (keys.empty()) continue;
    store.update_quarantine(entity->id, {}, keys);
    control.reload(*entity);
  }
}

Released drop_pipeline(const PipelineConfig& config, PipelineState& state, Stop stop) {
  state.lock();
  const Systems systems(config);
  const bool has_run = state.has_store() && state.store().pipeline();
  const LogHold hold = has_run ? hold_to_release(state) : LogHold();
  Released released = systems.source().release(hold, stop);
  std::vector<std::string>& removed = released.removed;
  if (!has_run && !removed.empty()) note_lost_state(state.store(), true);
  if (state.has_store()) {
    const auto on_targets = release_targets(config, systems, state.store().entities(), stop);
    removed.insert(removed.end(), on_targets.begin(), on_targets.end());
  }
  if (has_run || (state.has_store() && !state.store().entities().empty())) {
    removed.push_back(fmt::format("state and journal of pipeline {}", config.name));
  }
  state.remove();
  return released;
}

}  // namespace rowtide
