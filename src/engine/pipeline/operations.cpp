#include "engine/pipeline/operations.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>

#include "engine/lane/entity_state.h"

namespace rowtide {
namespace {

// The items whose tables match any of `patterns`, or all if there are no patterns.
template <typename Item>
std::vector<Item> choose(std::vector<Item> items, std::span<const TableName> patterns,
                         const auto& table_of) {
  for (const TableName& pattern : patterns) {
    const auto is_match = [&](const TableName& table) { return is_named(table, pattern); };
    if (std::ranges::any_of(items, is_match, table_of)) continue;
    throw Error({.code = "config.unknown_table",
                 .summary = fmt::format("The pipeline has no table {}.", to_string(pattern)),
                 .fix = "Name a source table that `rowtide plan` lists."});
  }
  std::erase_if(items, [&](const Item& item) {
    const auto is_match = [&](const TableName& pattern) {
      return is_named(std::invoke(table_of, item), pattern);
    };
    return !patterns.empty() && std::ranges::none_of(patterns, is_match);
  });
  return items;
}

}  // namespace

bool is_named(const TableName& table, const TableName& pattern) {
  return (pattern.schema.empty() || pattern.schema == table.schema) &&
         (pattern.name.empty() || pattern.name == table.name);
}

std::vector<const Entity*> choose_entities(const Control& control,
                                           std::span<const TableName> tables) {
  return choose(control.entities(), tables, [](const Entity* one) { return one->config.table; });
}

std::vector<Verification> verify(Control& control, std::span<const Entity* const> entities,
                                 CompareMode mode, const std::filesystem::path& scratch,
                                 Stop stop) {
  std::vector<Verification> results;
  const bool has_tables = std::ranges::any_of(entities, &Entity::keeps_rows);
  for (const Entity* entity : entities) {
    if (has_tables && !entity->keeps_rows()) continue;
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
  std::vector<Answered> questions;
  for (EntityRecord& record : choose(store.entities(), tables, &EntityRecord::table)) {
    if (auto question = give_consent(record, consent)) {
      questions.push_back({{record.table, record.target}, std::move(*question)});
    }
  }
  return questions;
}

void answer_in_store(Store& store, std::span<const Answered> questions, Consent consent) {
  for (EntityRecord& record : store.entities()) {
    const EntityKey key{record.table, record.target};
    if (std::ranges::count(questions, key, &Answered::entity) == 0) continue;
    EntityState(store, record).answer(consent);
  }
}

std::vector<QuarantineEntry> list_quarantine(Store& store, std::span<const TableName> tables) {
  std::vector<QuarantineEntry> rows;
  for (const EntityRecord& record : choose(store.entities(), tables, &EntityRecord::table)) {
    for (QuarantinedRow& row : store.quarantine(record.id)) {
      rows.push_back({record.table, record.target, std::move(row)});
    }
  }
  return rows;
}

void retry_quarantine(Control& control, Store& store, std::span<const Entity* const> entities,
                      Stop stop) {
  const auto retry = [](const std::shared_ptr<OpenTable>& table, Stop lane_stop) {
    retry_quarantined_rows(*table, lane_stop);
  };
  for (const Entity* entity : entities) {
    if (store.quarantine(entity->id).empty()) continue;
    // The user may have fixed the rows' problem by altering the target table.
    control.reload(*entity);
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

}  // namespace rowtide
