#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "engine/mirror/fold.h"
#include "engine/mirror/key_numbers.h"

namespace rowtide {

// Reduces the changes of a table that is reloaded to whole rows to delete and to insert. The table
// is a multiset, so an insert and the delete of an equal row cancel out.
//
// Throws LayoutChanged for a layout that is not the table's, and NeedsResync where the log does not
// give a whole row.
class Tally final : public EntryVisitor {
 public:
  // Passes over the transactions that `was_loaded` accepts. Borrows the table's two parts.
  Tally(const Selection& selection, const TableSchema& schema,
        std::function<bool(const Transaction&)> was_loaded);

  void layout(const Layout& layout) override;
  void transaction(const Transaction& transaction) override;
  void provenance(const Provenance& provenance) override;
  void change(const Change& change) override;
  void truncate() override;
  void truncate_part(std::string_view what) override;
  void invalidate(std::string_view reason) override;
  void doubt(std::string_view /*part*/) override {}
  void restart() override {}

  // The same as Fold::Parts, of which it sets `is_redefined` and `departed`.
  const Fold::Parts& parts() const { return parts_; }
  std::size_t changes() const { return changes_; }
  // Has only `truncated`, `deletes`, `inserts` and `transactions`.
  Folded result() const;

 private:
  bool is_passed_over() const { return is_foreign_ || was_in_load_; }
  void place_columns();
  // Takes each cell from `row`, or from `fallback` if it is unchanged.
  void count(Row row, Row fallback, std::int64_t difference);

  const Selection& selection_;
  const TableSchema& schema_;
  const std::function<bool(const Transaction&)> was_loaded_;

  Layout layout_;
  std::vector<std::size_t> places_;                   // Of each selected column in `layout_`.
  std::optional<std::vector<Redaction>> redactions_;  // Of those columns, in the first layout.
  bool is_foreign_ = false;
  bool was_in_load_ = false;

  KeyNumbers numbers_{0};
  Rows rows_;                           // By number.
  std::vector<std::int64_t> balances_;  // Likewise.
  std::vector<Cell> cells_;
  std::string packed_;
  bool truncated_ = false;
  Fold::Parts parts_;
  std::size_t changes_ = 0;
  std::vector<std::uint64_t> transactions_;
};

}  // namespace rowtide
