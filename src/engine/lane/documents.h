#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "engine/entity.h"
#include "engine/lane/open_table.h"
#include "state/journal/entry.h"

// Tables that hold documents. The journal has each document once for all of its entities, without
// the fields that they all hide. An entity's target either takes it whole, or gets a column for
// each field. Those columns are the entity's own, and its saved schema is what keeps them from one
// run to the next.

namespace rowtide {

// Whether the entity's target takes the documents as they are.
bool travels_whole(const Entity& entity);

// Gives a table of documents the columns that it has for this entity, and returns any other table
// as it is. `earlier` is the previous result for this entity, or null.
TableSchema with_entity_columns(const Entity& entity, TableSchema table, const TableSchema* earlier,
                                Stop stop);

// Fails the rules that cannot be applied to documents. `table` has the entity's columns.
std::vector<Check> check_document_rules(const Entity& entity, const TableSchema& table);

// Reads entries as if the log had the open table's columns. For inferred ones, each row is the
// selection and then the whole document. Returns what their cells point into, besides the entries.
// A redacted layout shows as left out whatever is of no use to this open table.
// Throws NewColumns before it has visited anything.
Rows read_as_columns(std::span<const std::string_view> entries, const OpenTable& table,
                     EntryVisitor& visitor);

}  // namespace rowtide
