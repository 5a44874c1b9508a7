#pragma once

#include <string>

#include "engine/schema/source_change.h"
#include "engine/schema/table_plan.h"

// The least that makes a whole target table right again: a refill copies the table and deletes
// nothing, and a resync also sweeps. For less than a table, see mend.h.

namespace rowtide {

struct Cure {
  std::string reason;  // For the user. Empty if none is needed.
  Sweep sweep = Sweep::none;

  // Widens this cure to cover another for the same table. The first reason stays.
  void add(const Cure& other);
  // Whether the journal still has every delete, so that the entity must keep its place there.
  bool keeps_place() const { return sweep == Sweep::none || sweep == Sweep::filtered; }
};

// A sweep that does the work of both.
Sweep wider(Sweep one, Sweep other);

// What the table needs, to get from the saved schema that it was written with to the plan's.
Cure cure_for(const Entity& entity, const SavedSchema& before, const TablePlan& table_plan,
              const SourceChange& change);

}  // namespace rowtide
