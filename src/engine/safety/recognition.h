#pragma once

#include <string>

#include "engine/lane/entity_state.h"
#include "engine/schema/table_plan.h"
#include "sdk/database_identity.h"
#include "state/store/store.h"

// How an entity tells whether its databases and its target table are those that it used before. It
// goes by its records, or if those are lost, by the signature on a table that it made.

namespace rowtide {

// The databases that an entity reaches now.
struct Ends {
  DatabaseIdentity source;
  DatabaseIdentity target;

  bool continue_from(const Databases& earlier) const {
    return source.continues(earlier.source) && target.continues(earlier.target);
  }
  // An id that is not known now stays as it was.
  Databases replacing(const Databases& earlier) const;
};

Ends identify_ends(const Entity& entity, Stop stop);

// What is known of the target table that a plan has found.
struct Recognition {
  OwnershipRecord ownership;  // As it was left, or `uncounted` for a table that is met anew.
  std::optional<OwnershipRecord> saved_ownership;  // Just as the store has it.
  // The entity has no saved schema for this table: it is new, or its `to` or its target has been
  // edited.
  bool is_new_to_entity = true;

  // Whether this pipeline has, or may have, filled the table from this source table before.
  bool is_known() const { return ownership.rows != OwnershipRecord::Rows::uncounted; }
};

// Changes nothing. `store` is null for a pipeline that has no state.
Recognition recognize(const Entity& entity, const TablePlan& table_plan, const EntityRecord& record,
                      const Ends& ends, Store* store);

// Brings an ownership record up to date, for the table of this identity and the plan's columns.
OwnershipRecord updated_ownership(OwnershipRecord earlier, const Entity& entity,
                                  const TablePlan& table_plan, const std::string& table_identity,
                                  const Ends& ends);

// See TableMapping::signature.
std::string table_signature(const Entity& entity, const TableMapping& mapping, const Ends& ends);

// The same name in another database is another table, whatever identity and signature it shows.
void forget_target_table(EntityRecord& record);

// The first release kept no ownership records. This saves what an entity's record tells of its
// table, and must come before anything else changes that record.
void migrate_ownership(const Entity& entity, EntityState& state, Store& store);

// Says whether the pipeline has run with a state that is now lost. While that is noted, a table
// that has rows and is not recognised may be one that the pipeline filled.
void note_lost_state(Store& store, bool is_lost);

// Stands for the source of a state that recorded none, where the source table is no longer the
// same.
inline constexpr const char* unrecorded_database = "unrecorded";

}  // namespace rowtide
