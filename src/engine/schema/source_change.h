#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "mapping/rules.h"
#include "model/schema.h"
#include "state/store/records.h"

namespace rowtide {

// What has happened to a source table between two readings of the catalog. It borrows both
// descriptions.
class SourceChange {
 public:
  SourceChange(const TableSchema& before, const TableSchema& now) : before_(before), now_(now) {}

  // The same column at the other time, or null if it was added or has been dropped.
  const Column* earlier(const Column& column) const { return counterpart(before_, column); }
  const Column* later(const Column& column) const { return counterpart(now_, column); }

  // Whether logged rows from before have another layout.
  bool changes_layout() const;
  // Whether the column's entry in the catalog was written, as a rename does even if it is undone.
  bool alters(const Column& column) const;
  // Whether two columns may have had each other's names for a while, which no layout would show.
  bool may_have_traded_names() const;
  // Whether layouts from before can no longer show that another column had this one's name.
  bool hides_borrowed_name(const Column& column) const;

  // Why any of the rows may differ from what the log has told, or nothing. Only `read` columns
  // count, and not the new ones whose ids are `filled`: the target gives old rows their value.
  std::string unlogged_change(const std::vector<Column>& read,
                              std::span<const int> filled = {}) const;
  // Whether the log may have missed changes anywhere in the table.
  bool was_out_of_log() const;
  // Whether some part has new storage, as it has after a truncation or a rewrite.
  bool has_new_storage() const;
  // Whether the source's own key is on other columns.
  bool changes_key() const;

  struct PartChanges {
    std::vector<const Part*> unlogged;  // As they are now. They may have rows that the log lacks.
    std::vector<const Part*> lapsed;    // Those of them that the table had before, as they were.
    std::vector<const Part*> departed;
    // A rewrite, whose refill deletes nothing, may hide deletes that the log lacks.
    bool may_hide_deletes = false;
  };
  // What concerns some parts alone. Nothing if unlogged_change() covers all of them.
  PartChanges part_changes() const;

  // Adds to `known` the names that columns have lost between the two readings.
  std::vector<SavedSchema::FormerName> former_names(
      std::vector<SavedSchema::FormerName> known) const;

 private:
  // Column ids mean nothing across tables, so there only names can match.
  bool is_same_table() const { return before_.revision.identity == now_.revision.identity; }
  const Column* counterpart(const TableSchema& other, const Column& column) const;
  bool may_be_renamed(const Column& column) const;
  bool has_altered_peer(const Column& column) const;
  bool compares_parts() const;
  std::span<const Part> earlier_parts() const;
  bool was_rewritten() const;

  const TableSchema& before_;
  const TableSchema& now_;
};

// Where the log has a column, whatever it is called. Nothing if that varies: each part may have an
// order of its own, and a generated column may or may not be logged.
std::optional<std::size_t> place_in_log(const TableSchema& table, const Column& column);

// Differs whenever the revision does.
std::string digest_of(const Revision& revision);

// The user's rules, for a table whose columns have had other names. A rule stays with its column
// through a rename, so that a mask never falls off, and lapses with a dropped one.
MappingRules follow_renames(MappingRules rules, const TableSchema& schema,
                            const std::vector<SavedSchema::FormerName>& former_names);

}  // namespace rowtide
