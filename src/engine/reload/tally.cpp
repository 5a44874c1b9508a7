#include "engine/reload/tally.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/lane/signals.h"
#include "model/packing.h"

namespace rowtide {

namespace {

[[noreturn]] void need_reload(const std::string& reason) {
  throw NeedsResync(reason, Sweep::source_deleted);
}

}  // namespace

Tally::Tally(const Selection& selection, const TableSchema& schema,
             std::function<bool(const Transaction&)> was_loaded)
    : selection_(selection),
      schema_(schema),
      was_loaded_(std::move(was_loaded)),
      rows_(selection.columns.size()),
      cells_(selection.columns.size()) {}

void Tally::layout(const Layout& layout) {
  if (layout == layout_) return;
  layout_ = layout;
  places_.clear();
}

void Tally::transaction(const Transaction& transaction) {
  was_in_load_ = was_loaded_ && was_loaded_(transaction);
  transactions_.push_back(transaction.id);
}

// The rows of a part that the schema does not list are not on the target, and must not get there.
void Tally::provenance(const Provenance& provenance) {
  const std::vector<Part>& listed = schema_.revision.parts;
  is_foreign_ = provenance.table != listed.front().id ||
                std::ranges::count(selection_.omitted_parts, provenance.part) > 0;
  if (is_foreign_) return;
  parts_.is_redefined |= provenance.is_redefined;
  is_foreign_ = schema_.part(provenance.part) == nullptr;
  if (is_foreign_) parts_.departed.insert(provenance.part);
}

void Tally::place_columns() {
  if (!describes(layout_, schema_)) throw LayoutChanged{};
  std::vector<Redaction> redactions;
  for (const Column& column : selection_.columns) {
    const std::optional<std::size_t> place = place_in_layout(layout_, column, {});
    if (!place) need_reload(fmt::format("the log does not give its column {}", column.name));
    places_.push_back(*place);
    redactions.push_back(layout_[*place].redaction);
  }
  // A value would not cancel out with its own mask.
  if (redactions_.value_or(redactions) != redactions) need_reload("its masks changed");
  redactions_ = std::move(redactions);
}

void Tally::change(const Change& change) {
  if (is_passed_over()) return;
  if (places_.empty()) place_columns();
  ++changes_;
  if (change.operation != Operation::insert) {
    const auto is_given = [this](std::size_t place) { return layout_[place].in_identity; };
    if (!selection_.key.empty() || change.before.empty() || !std::ranges::all_of(places_, is_given))
      need_reload("a row was updated or deleted, and the log does not give all of it");
    count(change.before, change.before, -1);
  }
  if (change.operation != Operation::remove)
    count(change.after, change.before.empty() ? change.after : change.before, 1);
}

void Tally::count(Row row, Row fallback, std::int64_t difference) {
  for (std::size_t column = 0; column < cells_.size(); ++column) {
    const Cell cell = row[places_[column]];
    cells_[column] = cell.is_unchanged() ? fallback[places_[column]] : cell;
    if (cells_[column].is_unchanged()) need_reload("the log left out a value of a changed row");
  }
  packed_.clear();
  if (selection_.key.empty()) pack_row(packed_, cells_);
  for (const std::size_t column : selection_.key) pack_cell(packed_, cells_[column]);
  const std::size_t number = numbers_.number_of(packed_);
  if (number == balances_.size()) {
    balances_.push_back(0);
    rows_.append(cells_);
  } else if (!selection_.key.empty()) {
    need_reload("a key was inserted twice, so a row was deleted");
  }
  balances_[number] += difference;
}

void Tally::truncate() {
  if (is_passed_over()) return;
  truncated_ = true;
  numbers_.clear();
  rows_.truncate(0);
  balances_.clear();
}

void Tally::truncate_part(std::string_view what) {
  if (!is_passed_over()) need_reload(std::string(what));
}

void Tally::invalidate(std::string_view reason) { throw NeedsResync(std::string(reason)); }

Folded Tally::result() const {
  const std::size_t key_width = selection_.key.empty() ? rows_.width() : selection_.key.size();
  Folded folded{.truncated = truncated_,
                .deletes = Rows(key_width),
                .inserts = Rows(rows_.width()),
                .transactions = transactions_};
  for (std::size_t number = 0; number < balances_.size(); ++number) {
    Rows& rows = balances_[number] < 0 ? folded.deletes : folded.inserts;
    for (auto copies = std::abs(balances_[number]); copies > 0; --copies)
      rows.append(rows_[number]);
  }
  return folded;
}

}  // namespace rowtide
