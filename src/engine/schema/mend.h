#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/entity.h"
#include "engine/schema/source_change.h"
#include "mapping/mapping.h"

// The cure for parts of a table that came, went or were truncated (see model/part.h): read those
// that the log has not brought, and look for leftover rows only within the bounds of the others.

namespace rowtide {

Mend mend_for(const Entity& entity, const Selection& selection, const SourceChange& change);

// For a part whose rows the source no longer has.
void add_departure(Mend& mend, const Entity& entity, const Part& part);
void add_to(Mend& mend, const Mend& more);

// Where a sweep looks on each side. The parts hold all of the source's rows within the regions.
struct Vicinity {
  std::vector<Bounds> regions;  // For Reader::narrow().
  std::vector<std::string> parts;
};

// Nothing if the target's columns cannot tell which rows are within `regions`.
std::optional<Vicinity> vicinity_of(std::span<const Bounds> regions, const TableSchema& table,
                                    const Mapping& mapping);

// For an entity that should have the changes of a part that ChangeSink::doubt() names.
Problem unplaced_changes(std::string_view part);

// For an entity whose consumers have got rows of a part that has left the table.
Problem departure_without_events();

}  // namespace rowtide
