#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "engine/mirror/key_numbers.h"
#include "sdk/source.h"
#include "state/journal/entry.h"
#include "state/store/records.h"

namespace rowtide {

// The net effect of a run of changes. No key is in two of these lists. Each is roughly in key
// order, so that the target visits each of its pages once. The cells point into the entries.
struct Folded {
  bool truncated = false;  // Empty the table before the rest.
  Rows deletes;            // Keys.
  Rows inserts;            // Whole rows whose first change here made them.
  Rows upserts;            // Other whole rows.
  Rows patches;            // Updated rows, with `unchanged` for what the log left out.
  Rows marked;             // Keys whose rows only a lookup can tell.
  Rows keyless;            // Keys that hold a NULL, of rows that still seem to exist.
  // The transactions that changed the rows, which a lookup must be able to see.
  std::vector<std::uint64_t> transactions;
};

// Whether rows of this layout have the columns that the table has now.
bool describes(const Layout& layout, const TableSchema& schema);

// Where rows of this layout have a column of the saved schema, which may have had another name
// then.
std::optional<std::size_t> place_in_layout(const Layout& layout, const Column& column,
                                           std::span<const SavedSchema::FormerName> former_names);

// Reduces changes to the last state of each key. Nothing cancels out: an insert and then a delete
// is still a delete, because the target may have the insert from an earlier try. Marked writes
// are left out, and so are the changes of another table that had the name.
//
// Throws LayoutChanged for a layout that is not the saved schema's, and NeedsResync where the log
// does not tell which rows changed.
class Fold final : public EntryVisitor {
 public:
  enum class Mode : std::uint8_t {
    by_value,    // Rows are taken from the log where it has all of them.
    by_patch,    // The same, and where it lacks only values that an update left alone.
    by_key,      // The source does not enforce the key at once, so changes only mark keys.
    any_layout,  // The same, for entries that may be older than the saved schema.
  };

  // What the entries tell of the table's parts.
  struct Parts {
    bool is_redefined = false;        // See Provenance::is_redefined.
    std::set<std::string> truncated;  // By their ids.
    std::set<std::string> departed;   // They have changes, but the saved schema does not list them.
    std::set<std::string> doubted;    // By their names. See ChangeSink::doubt().
  };

  // `keeps_departed_rows`: see Entity.
  Fold(const Selection& selection, const SavedSchema& saved, Mode mode,
       std::size_t expected_changes, bool keeps_departed_rows = false);

  void layout(const Layout& layout) override;
  void transaction(const Transaction& transaction) override;
  void provenance(const Provenance& provenance) override;
  void change(const Change& change) override;
  void truncate() override;
  void truncate_part(std::string_view what) override;
  void invalidate(std::string_view reason) override;
  void doubt(std::string_view part) override { parts_.doubted.emplace(part); }
  void restart() override;

  // To be called before any change, with the parts that a mend has yet to read. That read deletes
  // nothing, so a row that the log brings and an unlogged delete took must not reach the target.
  void distrust(std::span<const std::string> unread_parts);

  // To be called before any change. A row that lacks only generated columns then counts as whole,
  // with `unchanged` in their place.
  void leave_out_generated() { leaves_out_generated_ = true; }

  const Parts& parts() const { return parts_; }

  // Whether changes came again that earlier ones may have brought to the target already.
  bool saw_restart() const { return restarted_; }
  bool saw_truncate() const { return truncated_; }
  std::size_t changes() const { return changes_; }
  std::span<const std::uint64_t> transactions() const { return transactions_; }

  // The keys whose first change was an insert; or, if `only`, whose only change was.
  Rows inserted_keys(bool only) const;
  // Leaves the key of one of the changes out of the result.
  void forget(Row key);

  Folded result() const;

 private:
  enum class State : std::uint8_t { put, patched, deleted, marked, forgotten };

  // How far to trust the changes in hand, by the part of the table that they were made in.
  enum class Standing : std::uint8_t {
    own,
    unread,    // It may have changed unlogged since, so only a lookup can tell its rows.
    departed,  // It is no longer in the table, so a lookup will find its rows gone.
    kept,      // The same, but its rows are to stay, so only the log can tell them.
    foreign,
  };

  struct Slot {
    State state = State::deleted;
    bool inserted = false;  // By its first change.
    bool changed_again = false;
    std::int32_t balance = 0;  // Rows that took the key, less those that left it.
    std::uint32_t epoch = 0;   // The restarts and marked writes before its last change.
  };

  static constexpr std::size_t absent = static_cast<std::size_t>(-1);

  std::size_t slot_for(Row logged, Row fallback, bool inserting);
  Cell absent_cell(std::size_t column) const;
  std::span<Cell> cells_of(std::size_t slot);
  Row row_of(std::size_t slot) const;
  void place_columns();
  bool has_borrowed_name(const Column& column, std::size_t place) const;
  bool takes_values() const {
    if (standing_ != Standing::own) return standing_ == Standing::kept;
    return mode_ == Mode::by_value || mode_ == Mode::by_patch;
  }
  std::vector<std::uint32_t> slots_in_key_order() const;
  void leave(std::size_t slot);
  void put(std::size_t slot, const Change& change, std::size_t earlier);

  const Selection& selection_;
  const SavedSchema& saved_;
  Mode mode_;
  bool keeps_departed_rows_;

  std::string part_;  // Empty where the log names none.
  Standing standing_ = Standing::own;
  std::map<std::string, Standing> standings_;  // By part, of those that have been met.
  Parts parts_;

  Layout layout_;
  std::vector<std::size_t> places_;  // Of each selected column in `layout_`, or `absent`.

  KeyNumbers slot_by_key_;
  std::vector<Slot> slots_;
  std::vector<Cell> cells_;  // One selected row for each slot. Its key cells are always right.
  std::string packed_key_;

  bool leaves_out_generated_ = false;
  bool truncated_ = false;
  bool restarted_ = false;
  bool is_marked_ = false;  // The present transaction.
  std::size_t changes_ = 0;
  std::uint32_t epoch_ = 0;
  std::vector<std::uint64_t> transactions_;
};

}  // namespace rowtide
