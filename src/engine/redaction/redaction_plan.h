#pragma once

#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/entity.h"
#include "model/change.h"
#include "sdk/concealment.h"

namespace rowtide {

// An entity that reads a table's entries.
struct EntryReader {
  Entity entity;
  std::optional<SavedSchema> shape;  // As it was last saved.
};

// How rows of one logged layout are written to the journal.
struct RedactionPlan {
  struct Step {
    std::size_t from = 0;  // A place in the logged row, or for a document's field in `fields`.
    Concealment concealment;
  };

  std::shared_ptr<const Layout> layout;
  std::vector<Step> steps;     // One for each column of `layout`.
  std::vector<Column> fields;  // To cut out of a document. See Source::cut_fields().
};

// Whether a layout has just the columns that the log gives for this version of a table.
bool is_layout_of(const Layout& layout, const TableSchema& version);

// Keeps of each column only what some reader needs: its values, or those under each reader's mask,
// or nothing. Returns nothing if every column is needed as it is.
//
// A layout has only names, and may be from any time. So `versions` are all that the table is known
// to have been, with the latest last. A column that they cannot tell from a hidden one is left out.
std::optional<RedactionPlan> plan_redaction(const Layout& layout,
                                            std::span<const TableSchema> versions,
                                            std::span<const EntryReader* const> readers);

// The same for the layout of a table that holds documents.
std::optional<RedactionPlan> plan_document_redaction(const Layout& layout,
                                                     std::span<const EntryReader* const> readers);

// The rule that has a field's very spelling, or null.
const ColumnRule* rule_of_field(const MappingRules& rules, const std::string& field);

}  // namespace rowtide
