#pragma once

#include "engine/lane/entity_state.h"
#include "engine/schema/table_plan.h"

// These functions carry out a TablePlan's changes to the target table.

namespace rowtide {

// Under `on_schema_change: hold`, throws Held unless a person has dealt with the change.
void hold_for_schema_change(const Entity& entity, const TablePlan& table_plan, EntityState& state);

struct FittingTerms {
  std::string signature;   // For the table, if it is made now.
  bool may_empty = false;  // If its rows stand in the way of a new key. A copy follows.
};

// Creates or alters the target table and saves the new schema. Safe to repeat after a
// crash. Throws Held, with the statements to run, for a step that the target refuses.
void fit_target(const Entity& entity, const TablePlan& table_plan, const FittingTerms& terms,
                EntityState& state, Stop stop);

// Returns once no earlier write can still land in the table, where it would take rows back in time
// or meet columns that have been given another meaning.
void fence_target(const Entity& entity, const TablePlan& table_plan, Stop stop);

// Makes the target table if it is missing, with that signature.
void create_target(const Entity& entity, const TablePlan& table_plan, const std::string& signature,
                   Stop stop);
// Of the plan's table, once it exists.
std::string identity_of_target(const Entity& entity, const TablePlan& table_plan, Stop stop);

// Whether the source changed again while the target was half altered for an earlier change, so
// that the saved schema no longer describes it.
bool is_half_altered(const EntityRecord& record, const TablePlan& table_plan);

// Says, for the user, how the source table changed and what the target had to do to follow.
std::string in_words(const Entity& entity, const TablePlan& table_plan);

}  // namespace rowtide
