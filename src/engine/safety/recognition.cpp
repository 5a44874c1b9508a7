#include "engine/safety/recognition.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <ranges>
#include <utility>

#include "engine/safety/exposure.h"
#include "engine/safety/ownership.h"
#include "engine/safety/target_watch.h"
#include "mapping/kinds.h"
#include "model/packing.h"

namespace rowtide {
namespace {

using Owned = OwnershipRecord::Rows;

// The id of the ownership record that stands for all tables of a lost state.
constexpr const char* lost_state_id = "lost state";
// Stands for an identity that is known only to differ from the present one.
constexpr const char* in_another_database = "in another database";

std::string digest_of(std::initializer_list<std::string_view> parts) {
  std::string all;
  for (const std::string_view part : parts) pack_string(all, part);
  return short_digest(all);
}

// The target's name in the file is left out, so that renaming the target changes nothing.
std::string ownership_id(const Entity& entity, const std::string& table_identity) {
  return digest_of({entity.stream(), to_string(entity.to), table_identity});
}

std::string scope_digest(const TableMapping& mapping) {
  std::string all;
  for (const auto& [column, value] : mapping.scope) pack_string(all, value);
  return short_digest(all);
}

std::string name_before_alterations(std::string name, const TablePlan& table_plan) {
  for (const Alteration& step : table_plan.alterations | std::views::reverse) {
    if (step.action == Alteration::Action::rename && step.new_name == name) name = step.column;
  }
  return name;
}

enum class When : std::uint8_t { before_alterations, after_alterations };

// The addresses of the rows that a table holds stay as they are when a key column is renamed, or
// made a wider integer or a longer text. Where any column will do, the mapping has no part in them.
std::string key_form(const TablePlan& table_plan, When when) {
  if (table_plan.table && !table_plan.table->columns) return {};
  const TableMapping& mapping = table_plan.mapping.target;
  std::string all;
  for (const std::size_t index : mapping.key) {
    const MappedColumn& column = mapping.columns[index];
    const Type& type = column.type.holds;
    const bool is_plain_text = type.kind == Kind::text && !type.padded;
    pack_string(all, when == When::before_alterations
                         ? name_before_alterations(column.name, table_plan)
                         : column.name);
    pack_string(all,
                is_integer(type.kind) ? "integer" : (is_plain_text ? "text" : column.type.name));
  }
  return short_digest(all);
}

// Entities that share a table share its signature, and each knows its own rows by their constants.
std::string signer(const Entity& entity, const TableMapping& mapping) {
  const std::string_view pipeline =
      std::string_view(entity.owner).substr(0, entity.owner.find('/'));
  const bool shares = entity.shares_table && !mapping.scope.empty();
  return digest_of({pipeline, shares ? "" : entity.stream(), to_string(entity.to)});
}

// A dump takes a signature to other databases, where the table may have been given other rows.
std::optional<OwnershipRecord> read_signature(const Entity& entity, const TablePlan& table_plan,
                                              const TargetTable& table, const Ends& ends) {
  const std::vector<std::string> parts = absl::StrSplit(table.signature, '.');
  if (parts.size() != 3 || parts[0] != signer(entity, table_plan.mapping.target))
    return std::nullopt;
  OwnershipRecord made{.rows = ends.target.matches_brief(parts[2]) ? Owned::own : Owned::unknown};
  if (!ends.source.matches_brief(parts[1])) made.databases.source = in_another_database;
  if (table.columns) {
    for (const auto& column : *table.columns) made.columns.push_back({column.name, column.name});
  } else {
    for (const Column& column : table_plan.saved_schema.source.columns)
      made.columns.push_back({column.name, column.name});
  }
  return made;
}

// Any resync of the first release deleted all rows that the source lacked.
OwnershipRecord ownership_by_first_release(const Entity& entity, const EntityRecord& record,
                                           const SavedSchema& saved) {
  const bool has_swept =
      !record.resync_reason.empty() && record.phase == EntityRecord::Phase::following;
  OwnershipRecord ownership{
      .id = ownership_id(entity, saved.target_identity),
      .rows = record.target_was_empty || has_swept ? Owned::own : Owned::unknown};
  for (const SavedSchema::Written& written : saved.columns) {
    if (const Column* source = saved.source.column(written.source_id)) {
      ownership.columns.push_back({written.name, source->name});
    }
  }
  for (const std::string& name : saved.retired) ownership.columns.push_back({name, name});
  return ownership;
}

// What still holds of a saved record.
std::optional<OwnershipRecord> valid_part(std::optional<OwnershipRecord> saved,
                                          const TablePlan& table_plan, const Ends& ends) {
  if (!saved || !ends.target.continues(saved->databases.target)) return std::nullopt;
  if (!saved->scope.empty() && saved->scope != scope_digest(table_plan.mapping.target)) {
    return std::nullopt;
  }
  if (saved->rows == Owned::listed &&
      saved->key_form != key_form(table_plan, When::before_alterations) &&
      saved->key_form != key_form(table_plan, When::after_alterations)) {
    saved->rows = Owned::unknown;
  }
  return saved;
}

bool has_lost_state(Store& store) {
  const auto note = store.ownership(lost_state_id);
  return note && note->rows == Owned::unknown;
}

}  // namespace

Databases Ends::replacing(const Databases& earlier) const {
  return {source.id.empty() ? earlier.source : source.id,
          target.id.empty() ? earlier.target : target.id};
}

Ends identify_ends(const Entity& entity, Stop stop) {
  return {entity.source->identify(stop), entity.target_watch->ask(stop)};
}

Recognition recognize(const Entity& entity, const TablePlan& table_plan, const EntityRecord& record,
                      const Ends& ends, Store* store) {
  Recognition found{.is_new_to_entity =
                        !record.shape ||
                        record.shape->target_identity != table_plan.saved_schema.target_identity};
  if (!table_plan.table || !entity.keeps_rows()) return found;

  if (store != nullptr)
    found.saved_ownership =
        store->ownership(ownership_id(entity, table_plan.saved_schema.target_identity));
  std::optional<OwnershipRecord> ownership = valid_part(found.saved_ownership, table_plan, ends);
  if (!ownership && record.shape && !record.databases && !found.is_new_to_entity) {
    ownership = ownership_by_first_release(entity, record, *record.shape);
  }
  const bool has_moved = record.shape && record.shape->target_identity == in_another_database;
  if (!ownership && !has_moved)
    ownership = read_signature(entity, table_plan, *table_plan.table, ends);
  const bool was_copied_unrecorded = record.resync_reason == copied_alone &&
                                     (!record.databases || record.databases->target.empty());
  if (!ownership && !record.shape &&
      (was_copied_unrecorded || (store != nullptr && has_lost_state(*store)))) {
    ownership = OwnershipRecord{.rows = Owned::unknown};
  }
  if (ownership) found.ownership = std::move(*ownership);
  return found;
}

OwnershipRecord updated_ownership(OwnershipRecord earlier, const Entity& entity,
                                  const TablePlan& table_plan, const std::string& table_identity,
                                  const Ends& ends) {
  const bool is_made_now = !table_plan.table || table_plan.replaces_table;
  if (is_made_now) earlier = {.rows = Owned::own};
  earlier.id = ownership_id(entity, table_identity);
  earlier.databases = ends.replacing(earlier.databases);
  earlier.scope = scope_digest(table_plan.mapping.target);
  earlier.key_form = key_form(table_plan, When::after_alterations);
  note_written_columns(earlier.columns, table_plan);
  return earlier;
}

std::string table_signature(const Entity& entity, const TableMapping& mapping, const Ends& ends) {
  return fmt::format("{}.{}.{}", signer(entity, mapping), ends.source.brief(), ends.target.brief());
}

void forget_target_table(EntityRecord& record) {
  if (record.shape)
    record.shape.update([](SavedSchema& saved) { saved.target_identity = in_another_database; });
}

void migrate_ownership(const Entity& entity, EntityState& state, Store& store) {
  if (state->databases || !state->shape) return;
  if (!entity.keeps_rows()) return state.begin_recording_databases(/*owes_sweep=*/false);
  store.save_ownership(ownership_by_first_release(entity, state.record(), *state->shape));
  state.begin_recording_databases(!state->resync_reason.empty() &&
                                  state->phase != EntityRecord::Phase::following);
}

void note_lost_state(Store& store, bool is_lost) {
  if (is_lost == has_lost_state(store)) return;
  store.save_ownership({.id = lost_state_id, .rows = is_lost ? Owned::unknown : Owned::uncounted});
}

}  // namespace rowtide
