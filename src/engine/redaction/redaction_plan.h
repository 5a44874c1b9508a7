#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "engine/entity.h"
#include "model/change.h"
#include "sdk/concealment.h"

namespace rowtide {

// An entity that reads a table's entries.
struct EntryReader {
  Entity entity;
  Shared<SavedSchema> saved;  // The entity's latest saved schema.
};

// How rows of one logged layout are written to the journal.
struct RedactionPlan {
  struct Step {
    std::size_t from = 0;  // An index into the logged row, or into `fields` for a document's field.
    Concealment concealment;
  };

  std::shared_ptr<const Layout> layout;
  std::vector<Step> steps;     // One for each column of `layout`.
  std::vector<Column> fields;  // To cut out of a document. See DocumentSource::cut_fields().
};

// Whether a layout has just the columns that the log gives for this version of a table.
bool is_layout_of(const Layout& layout, const TableSchema& version);

// Keeps of each column only what some reader needs: its values, or its values under each reader's
// mask, or nothing. Returns nothing if every column is needed as it is.
//
// A layout has only names, and may date from any time. So `versions` has every known version of the
// table, with the latest last. A column that they cannot tell from a hidden one is left out.
std::optional<RedactionPlan> plan_redaction(const Layout& layout,
                                            std::span<const TableSchema> versions,
                                            std::span<const EntryReader* const> readers);

// Like plan_redaction(), for the layout of a table that holds documents.
std::optional<RedactionPlan> plan_document_redaction(const Layout& layout,
                                                     std::span<const EntryReader* const> readers);

// The rule that names the field in exactly its spelling, or null.
const ColumnRule* rule_of_field(const MappingRules& rules, const std::string& field);

}  // namespace rowtide
