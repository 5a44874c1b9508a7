#include "engine/schema/mend.h"

#include <fmt/core.h>

#include <algorithm>

#include "mapping/filter.h"
#include "mapping/kinds.h"
#include "mapping/row_mapper.h"

namespace rowtide {
namespace {

template <typename Item>
void add_once(std::vector<Item>& items, const Item& item) {
  if (std::ranges::count(items, item) == 0) items.push_back(item);
}

// Whether all of `lower` comes before all of `upper`. Both are ranges.
bool precedes(const ColumnBounds& lower, const ColumnBounds& upper, ValueOrder order) {
  if (!lower.end || !upper.least) return false;
  const std::weak_ordering outcome = order(*lower.end, *upper.least);
  return lower.includes_end ? outcome < 0 : outcome <= 0;
}

bool are_disjoint(const ColumnBounds& one, const ColumnBounds& other, ValueOrder order) {
  if (one.values.empty() && other.values.empty()) {
    return precedes(one, other, order) || precedes(other, one, order);
  }
  const ColumnBounds& listed = one.values.empty() ? other : one;
  const ColumnBounds& rest = one.values.empty() ? one : other;
  return std::ranges::all_of(listed.values, [&](const std::string& value) {
    const ColumnBounds point{.least = value, .end = value, .includes_end = true};
    return are_disjoint(point, rest, order);
  });
}

bool are_disjoint(const Bounds& one, const Bounds& other, const TableSchema& table) {
  for (const ColumnBounds& ours : one) {
    const Type& type = table.column(ours.column)->type;
    for (const ColumnBounds& theirs : other) {
      if (theirs.column == ours.column && are_disjoint(ours, theirs, order_between(type, type))) {
        return true;
      }
    }
  }
  return false;
}

// A value that was masked or rounded on its way could lie on the other side of a bound.
bool keeps_order(const MappedColumn& column, const ColumnRule& rule) {
  if (!column.source || rule.mask || rule.if_unfit != IfUnfit::refuse) return false;
  const Type& source = column.source->type;
  const Type& stored = column.type.holds;
  if (is_integer(source.kind)) return is_integer(stored.kind) && !stored.array;
  const auto fits = [](std::optional<int> limit, std::optional<int> wider) {
    return !wider || (limit && *limit <= *wider);
  };
  return (stored.kind == source.kind || (is_timestamp(stored.kind) && is_timestamp(source.kind))) &&
         !stored.array && stored.padded == source.padded && fits(source.scale, stored.scale) &&
         fits(source.length, stored.length);
}

// The same bounds on the target's column and in its values, if it can stand for the source's.
std::optional<ColumnBounds> as_stored(ColumnBounds bounds, const Mapping& mapping) {
  const std::vector<MappedColumn>& columns = mapping.target.columns;
  const auto found = std::ranges::find_if(columns, [&](const MappedColumn& column) {
    return column.source && column.source->id == bounds.column;
  });
  const auto index = static_cast<std::size_t>(found - columns.begin());
  if (found == columns.end() || !mapping.origins[index].input ||
      !keeps_order(*found, *mapping.origins[index].rule)) {
    return std::nullopt;
  }
  bounds.column = static_cast<int>(index);
  const auto convert = [&](std::string& value) {
    const MappedRows mapped = map_value(mapping, index, value);
    if (!mapped.rows.empty()) value = std::string(mapped.rows[0][0].value());
    return !mapped.rows.empty();
  };
  const bool converts = std::ranges::all_of(bounds.values, convert) &&
                        (!bounds.least || convert(*bounds.least)) &&
                        (!bounds.end || convert(*bounds.end));
  return converts ? std::optional(std::move(bounds)) : std::nullopt;
}

}  // namespace

Mend mend_for(const Entity& entity, const Selection& selection, const SourceChange& change) {
  const auto is_omitted = [&](const Part* part) {
    return std::ranges::count(selection.omitted_parts, part->id) > 0;
  };
  const SourceChange::PartChanges changes = change.part_changes();
  Mend mend;
  for (const Part* part : changes.unlogged) {
    if (!is_omitted(part)) mend.unread.push_back(part->id);
  }
  for (const Part* part : changes.lapsed) {
    if (!is_omitted(part)) add_once(mend.vacated, part->bounds);
  }
  if (changes.may_hide_deletes && entity.keeps_rows()) add_once(mend.vacated, Bounds());
  for (const Part* part : changes.departed) add_departure(mend, entity, *part);
  return mend;
}

void add_departure(Mend& mend, const Entity& entity, const Part& part) {
  if (!entity.keeps_departed_rows()) return mend.vacated.push_back(part.bounds);
  mend.kept.push_back(part.bounds);
  add_once(mend.kept_parts, part.id);
}

// Bounds are added even if the mend lists them already, because a sweep that is under way may have
// passed them.
void add_to(Mend& mend, const Mend& more) {
  for (const std::string& part : more.unread) add_once(mend.unread, part);
  mend.is_split &= more.unread.empty();
  mend.vacated.insert(mend.vacated.end(), more.vacated.begin(), more.vacated.end());
  mend.kept.insert(mend.kept.end(), more.kept.begin(), more.kept.end());
  for (const std::string& part : more.kept_parts) add_once(mend.kept_parts, part);
}

std::optional<Vicinity> vicinity_of(std::span<const Bounds> regions, const TableSchema& table,
                                    const Mapping& mapping) {
  Vicinity vicinity;
  std::vector<Bounds> usable;  // As vicinity.regions, by the source's columns.
  for (const Bounds& region : regions) {
    usable.emplace_back();
    vicinity.regions.emplace_back();
    for (const ColumnBounds& bounds : region) {
      std::optional<ColumnBounds> stored = as_stored(bounds, mapping);
      if (!stored) continue;
      usable.back().push_back(bounds);
      vicinity.regions.back().push_back(std::move(*stored));
    }
    if (usable.back().empty()) return std::nullopt;
  }
  for (const Part& part : table.revision.parts) {
    const auto is_apart = [&](const Bounds& region) {
      return are_disjoint(region, part.bounds, table);
    };
    if (part.holds_rows() && !std::ranges::all_of(usable, is_apart)) {
      vicinity.parts.push_back(part.id);
    }
  }
  return vicinity;
}

Problem unplaced_changes(std::string_view part) {
  return {.code = "entity.unplaced_changes",
          .summary = fmt::format("The changes of {} have not been sent.", part),
          .cause =
              "It has this table's columns, but was made and dropped while Rowtide was not "
              "reading the log. Nothing tells whether it was a part of this table.",
          .fix = "Let Rowtide catch up before a new partition is dropped."};
}

Problem departure_without_events() {
  return {.code = "events.partition_dropped",
          .summary = "Rows may have left the table, and no event tells that they are gone.",
          .cause = "A partition was dropped or detached, or the table may have been unlogged.",
          .fix =
              "Delete rows first, if consumers must learn of it. If they need not, set "
              "`on_dropped_partition: keep`."};
}

}  // namespace rowtide
