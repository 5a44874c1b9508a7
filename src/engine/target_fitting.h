#pragma once

#include "engine/blueprint.h"
#include "store/store.h"

// Carrying out a blueprint's changes to the target table.

namespace rowtide {

// Under `on_schema_change: hold`, throws Held unless a person has dealt with the change.
void hold_for_schema_change(const Entity& entity, const Blueprint& blueprint, EntityRecord& record,
                            Store& store);

struct FittingTerms {
  std::string signature;   // For the table, if it is made now.
  bool may_empty = false;  // If its rows stand in the way of a new key. A copy follows.
};

// Creates or alters the target table and saves the new shape in `record`. Safe to repeat after a
// crash. Throws Held, with the statements to run, for a step that the target refuses.
void fit_target(const Entity& entity, const Blueprint& blueprint, const FittingTerms& terms,
                EntityRecord& record, Store& store, Stop stop);

// Makes the target table if it is missing, with that signature.
void create_target(const Entity& entity, const Blueprint& blueprint, const std::string& signature,
                   Stop stop);
// Of the blueprint's table, once it exists.
std::string identity_of_target(const Entity& entity, const Blueprint& blueprint, Stop stop);

// Whether the source changed again while the target was half altered for an earlier change, so
// that the saved shape no longer describes it.
bool is_half_altered(const EntityRecord& record, const Blueprint& blueprint);

// What following a change of the source table took.
std::string in_words(const Entity& entity, const Blueprint& blueprint);

}  // namespace rowtide
