#include "engine/events/change_sender.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "engine/events/earlier_mapping.h"
#include "engine/lane/signals.h"
#include "engine/mirror/fold.h"
#include "engine/redaction/concealments.h"
#include "engine/schema/mend.h"
#include "model/packing.h"

namespace rowtide {
namespace {

// Consumers get the table's own changes under any name, and those of any table that had its name.
// Only changes that are neither are left out.
bool is_foreign(const Provenance& provenance, const TableSchema& table) {
  const std::vector<Part>& parts = table.revision.parts;
  return !provenance.had_name && !parts.empty() && provenance.table != parts.front().id;
}

// Finds what must be known of the changes before any is sent.
class Preview final : public EntryVisitor {
 public:
  explicit Preview(const TableSchema& table) : table_(table) {}

  std::vector<Layout> layouts;
  bool has_unlisted_part = false;  // It is either new, or has left the table.

  void layout(const Layout& layout) override { unlisted_ = layout; }
  void provenance(const Provenance& provenance) override {
    is_foreign_ = is_foreign(provenance, table_);
    has_unlisted_part |=
        table_.part(provenance.table) != nullptr && table_.part(provenance.part) == nullptr;
  }
  void change(const Change& /*change*/) override {
    if (is_foreign_ || !unlisted_) return;
    if (std::ranges::count(layouts, *unlisted_) == 0) layouts.push_back(std::move(*unlisted_));
    unlisted_.reset();
  }
  void transaction(const Transaction& /*transaction*/) override {}
  void truncate() override {}
  void invalidate(std::string_view /*reason*/) override {}
  void restart() override {}

 private:
  const TableSchema& table_;
  std::optional<Layout> unlisted_;
  bool is_foreign_ = false;
};

Event::Action action_of(const Change& change, const Transaction& transaction) {
  if (change.operation == Operation::remove) return Event::Action::remove;
  if (change.operation == Operation::update) return Event::Action::update;
  return transaction.is_snapshot ? Event::Action::read : Event::Action::create;
}

}  // namespace

std::string ChangeSender::send(std::span<const std::string_view> entries, Stop stop) {
  Preview preview(table_.schema);
  for (const std::string_view entry : entries) read_entry(entry, preview);
  if (preview.has_unlisted_part) {
    table_.confirm_schema(stop);
    if (!table_.entity.keeps_departed_rows()) table_.add_warning(departure_without_events());
  }
  for (const Layout& layout : preview.layouts) prepare(layout, stop);

  was_copied_ = nullptr;
  if (record_.checkpoint < record_.copy_overlaps_until) {
    was_copied_ = table_.entity.source->reader().visible_at(record_.copy_saw);
  }
  if (!std::exchange(has_sent_, true) && table_.follows_refusal) {
    pass(entries, EventSender::Mode::rehearse, stop);
  }
  pass(entries, EventSender::Mode::send, stop);
  delete_vanished_rows(stop);
  return std::exchange(resend_reason_, {});
}

void ChangeSender::prepare(const Layout& layout, Stop stop) {
  const bool is_settled = record_.checkpoint >= record_.unsettled_until;
  const Layout logged = source_layout(layout);
  if (is_settled && !describes(logged, table_.schema)) throw LayoutChanged{};
  if (std::ranges::find(projections_, layout, &Projection::layout) != projections_.end()) return;

  const SavedSchema& saved = *record_.shape;
  const std::vector<Column> columns = logged_columns(logged, table_, saved, stop);
  Version& version = version_of(columns, stop);
  const Selection& selection = version.mapping.selection;
  Projection made{.layout = layout, .selection = &selection, .sender = &version.sender.value()};
  for (std::size_t input = 0; input < selection.columns.size(); ++input) {
    const auto found = std::ranges::find(columns, selection.columns[input].name, &Column::name);
    std::optional<std::size_t> place;
    if (found != columns.end()) {
      place =
          place_of_values(layout, logged[static_cast<std::size_t>(found - columns.begin())].name,
                          mask_of_input(table_.entity, version.mapping, input, saved.former_names));
    }
    made.places.push_back(place.value_or(absent));
    made.is_withheld.push_back(found != columns.end() && !place);
  }
  for (const std::size_t part : selection.key) {
    if (made.places[part] == absent || !layout[made.places[part]].in_identity) {
      throw NeedsResync("the log stopped giving the key of changed rows");
    }
  }
  projections_.push_back(std::move(made));
}

// Partitions may each have their own order of columns, but their events share the table's.
ChangeSender::Version& ChangeSender::version_of(const std::vector<Column>& columns, Stop stop) {
  std::vector<Column> ordered = columns;
  const auto present = [&](const Column& column) { return table_.schema.column(column.name); };
  if (std::ranges::all_of(ordered, present)) std::ranges::sort(ordered, {}, present);
  const auto found = std::ranges::find(versions_, ordered, &Version::columns);
  if (found != versions_.end()) return *found;
  Mapping mapping = map_logged_columns(ordered, table_, *record_.shape, stop);
  Version& version = versions_.emplace_back(std::move(ordered), std::move(mapping));
  version.sender.emplace(table_, version.mapping, stop);
  return version;
}

void ChangeSender::pass(std::span<const std::string_view> entries, EventSender::Mode mode,
                        Stop stop) {
  mode_ = mode;
  stop_ = stop;
  is_foreign_ = false;
  is_unread_ = false;
  unread_keys_.clear();
  table_.recent_transactions.clear();
  for (const std::string_view entry : entries) read_entry(entry, *this);
  use(nullptr);
}

void ChangeSender::use(EventSender* sender) {
  if (sender_ != nullptr && sender_ != sender) sender_->flush(stop_);
  sender_ = sender;
}

void ChangeSender::track_unread_keys() {
  const auto key_of = [&](Row row) {
    std::string key;
    for (const std::size_t input : projection_->selection->key) pack_cell(key, row[input]);
    return key;
  };
  if (!before_.empty()) unread_keys_.erase(key_of(before_));
  if (!after_.empty()) unread_keys_.insert(key_of(after_));
}

// A part that was detached for a while may have lost rows that the log has just brought. Its mend
// sends the rows that it has, and so would never tell of those.
void ChangeSender::delete_vanished_rows(Stop stop) {
  if (unread_keys_.empty() || table_.mapping.selection.key.empty()) return;
  Rows keys(table_.mapping.selection.key.size());
  for (const std::string& key : unread_keys_) Unpacker(key).row(keys);
  version_of(table_.schema.columns, stop).sender.value().delete_missing(keys, stop);
}

void ChangeSender::layout(const Layout& layout) {
  const auto found = std::ranges::find(projections_, layout, &Projection::layout);
  projection_ = found == projections_.end() ? nullptr : &*found;
}

void ChangeSender::provenance(const Provenance& provenance) {
  is_foreign_ = is_foreign(provenance, table_.schema);
  is_unread_ = std::ranges::count(record_.mend.unread, provenance.part) > 0;
}

void ChangeSender::doubt(std::string_view part) { table_.add_warning(unplaced_changes(part)); }

void ChangeSender::transaction(const Transaction& transaction) {
  transaction_ = transaction;
  skips_transaction_ = was_copied_ && was_copied_(transaction);
  table_.recent_transactions.push_back(transaction.id);
}

void ChangeSender::change(const Change& change) {
  if (skips_transaction_ || is_foreign_) return;
  use(projection_->sender);
  project(change.before, before_);
  project(change.after, after_);
  for (std::size_t column = 0; column < std::min(before_.size(), after_.size()); ++column) {
    if (after_[column].is_unchanged()) after_[column] = before_[column];
  }
  if (is_unread_) track_unread_keys();
  const Rows looked_up = refill();
  sender_->send({action_of(change, transaction_), before_, after_, transaction_, change.place},
                mode_, stop_);
}

void ChangeSender::project(Row logged, std::vector<Cell>& cells) const {
  cells.clear();
  if (logged.empty()) return;
  for (const std::size_t place : projection_->places) {
    cells.push_back(place == absent ? Cell::unchanged() : logged[place]);
  }
}

// Reads from the source the cells that the log left out and that the event needs. Returns what
// `after_` then borrows from. A row that has been deleted since keeps its gaps.
Rows ChangeSender::refill() {
  const Selection& selection = *projection_->selection;
  std::vector<std::size_t> wanted;
  for (std::size_t column = 0; column < after_.size(); ++column) {
    if (after_[column].has_value()) continue;
    const EventWriter::Refill asked = sender_->refill(column);
    const bool is_owed = projection_->is_withheld[column] && !asked.is_left_out;
    if (!is_owed && !(after_[column].is_null() ? asked.null : asked.unchanged)) continue;
    const Column* present = table_.schema.column(selection.columns[column].name);
    if (present != nullptr && *present == selection.columns[column]) wanted.push_back(column);
  }
  if (wanted.empty() || selection.key.empty()) return {};

  Selection lookup = table_.key_selection();
  lookup.columns.update([&](std::vector<Column>& columns) {
    for (const std::size_t column : wanted) columns.push_back(selection.columns[column]);
  });
  Rows key(selection.key.size());
  key.append(after_, selection.key);
  if (!std::ranges::all_of(key[0], &Cell::has_value)) return {};
  Rows found;
  table_.entity.source->reader().lookup(
      lookup, key, {&transaction_.id, 1}, table_.entity.config.copy.batch,
      [&](Rows rows) { found = std::move(rows); }, stop_);
  for (std::size_t index = 0; !found.empty() && index < wanted.size(); ++index) {
    after_[wanted[index]] = found[0][key.width() + index];
  }
  return found;
}

void ChangeSender::truncate() {
  if (skips_transaction_ || is_foreign_) return;
  use(&version_of(table_.schema.columns, stop_).sender.value());
  sender_->send({.action = Event::Action::truncate, .transaction = transaction_}, mode_, stop_);
}

// No event can name some rows as gone, so consumers are told to drop all, and get the rest again.
void ChangeSender::truncate_part(std::string_view what) {
  if (is_foreign_ || table_.entity.keeps_departed_rows()) return;
  if (table_.entity.target->events()->event_traits().resends_unlogged_changes) {
    truncate();
    if (!skips_transaction_) invalidate(what);
    return;
  }
  table_.add_warning({.code = "events.partition_truncated",
                      .summary = fmt::format("No event tells that {}.", what),
                      .fix = "Delete rows instead, if consumers must learn that they are gone."});
}

}  // namespace rowtide
