#include "engine/mirror/fold.h"

#include <endian.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>
#include <tuple>

#include "engine/failpoint.h"
#include "engine/lane/signals.h"
#include "engine/schema/source_change.h"

namespace rowtide {

bool describes(const Layout& layout, const TableSchema& schema) {
  const auto is_current = [&](const LayoutColumn& logged) {
    const Column* column = schema.column(logged.name);
    return column != nullptr && column->type_tag == logged.type_tag;
  };
  const auto is_logged = [&](const Column& column) {
    return column.generated ||
           std::ranges::find(layout, column.name, &LayoutColumn::name) != layout.end();
  };
  return std::ranges::all_of(layout, is_current) && std::ranges::all_of(schema.columns, is_logged);
}

std::optional<std::size_t> place_in_layout(const Layout& layout, const Column& column,
                                           std::span<const SavedSchema::FormerName> former_names) {
  const auto find = [&](const std::string& name) {
    return std::ranges::find_if(layout, [&](const LayoutColumn& logged) {
      return logged.name == name && logged.redaction != Redaction::left_out;
    });
  };
  auto found = find(column.name);
  for (const SavedSchema::FormerName& former : former_names) {
    if (found == layout.end() && former.source_id == column.id) found = find(former.name);
  }
  if (found == layout.end()) return std::nullopt;
  return static_cast<std::size_t>(found - layout.begin());
}

Fold::Fold(const Selection& selection, const SavedSchema& saved, Mode mode,
           std::size_t expected_changes, bool keeps_departed_rows)
    : selection_(selection),
      saved_(saved),
      mode_(mode),
      keeps_departed_rows_(keeps_departed_rows),
      slot_by_key_(expected_changes) {
  slots_.reserve(expected_changes);
  cells_.reserve(expected_changes * selection.columns.size());
}

void Fold::layout(const Layout& layout) {
  if (!places_.empty() && layout == layout_) return;
  layout_ = layout;
  places_.clear();
  if (standing_ != Standing::foreign) place_columns();
}

void Fold::place_columns() {
  const Layout& layout = layout_;
  if (mode_ != Mode::any_layout && !describes(layout, saved_.source)) throw LayoutChanged{};
  // A layout with older column names is good only for reading keys, so only that mode looks at
  // former names.
  std::span<const SavedSchema::FormerName> former_names;
  if (mode_ == Mode::any_layout) former_names = saved_.former_names;
  for (const Column& column : selection_.columns) {
    places_.push_back(place_in_layout(layout, column, former_names).value_or(absent));
  }
  for (const std::size_t column : selection_.key) {
    if (places_[column] == absent || !layout[places_[column]].in_identity) {
      throw NeedsResync("the log stopped giving the key of changed rows");
    }
    if (saved_.doubts_key && has_borrowed_name(selection_.columns[column], places_[column])) {
      throw NeedsResync("another column may have had the name of a key column");
    }
  }
}

// Whether what the layout has at `place`, under the name of `column`, may be another column.
bool Fold::has_borrowed_name(const Column& column, std::size_t place) const {
  const TableSchema& table = saved_.source;
  if (const auto own_place = place_in_log(table, column)) return place != *own_place;
  return std::ranges::any_of(layout_, [&](const LayoutColumn& logged) {
    const Column* namesake = table.column(logged.name);
    return logged.name != layout_[place].name && logged.type_tag == layout_[place].type_tag &&
           (namesake == nullptr || namesake->type_tag != logged.type_tag);
  });
}

void Fold::provenance(const Provenance& provenance) {
  const std::vector<Part>& listed = saved_.source.revision.parts;
  if (listed.empty()) return;
  part_ = provenance.part;
  if (provenance.table != listed.front().id) {
    // These changes are of another table that had this one's name. If that table keeps the name,
    // the next poll finds it, and a resync brings its rows.
    standing_ = Standing::foreign;
    return;
  }
  parts_.is_redefined |= provenance.is_redefined;
  const auto [known, is_new] = standings_.try_emplace(part_, Standing::own);
  if (is_new && std::ranges::count(selection_.omitted_parts, part_) > 0) {
    known->second = Standing::foreign;
  } else if (is_new && saved_.source.part(part_) == nullptr) {
    known->second = keeps_departed_rows_ ? Standing::kept : Standing::departed;
    parts_.departed.insert(part_);
  }
  standing_ = known->second;
}

void Fold::distrust(std::span<const std::string> unread_parts) {
  for (const std::string& id : unread_parts) {
    if (saved_.source.part(id) != nullptr) standings_.emplace(id, Standing::unread);
  }
}

void Fold::transaction(const Transaction& transaction) {
  is_marked_ = transaction.is_marked;
  if (is_marked_) {
    ++epoch_;
    return;
  }
  transactions_.push_back(transaction.id);
}

void Fold::change(const Change& change) {
  if (is_marked_ || standing_ == Standing::foreign) return;
  if (places_.empty()) place_columns();
  ++changes_;
  if (change.operation == Operation::remove) {
    leave(slot_for(change.before, change.before, false));
    return;
  }
  const bool inserting = change.operation == Operation::insert;
  const Row old_key = change.before.empty() ? change.after : change.before;
  const std::size_t slot = slot_for(change.after, old_key, inserting);
  const std::size_t earlier = change.before.empty() ? slot : slot_for(old_key, old_key, false);
  put(slot, change, inserting ? absent : earlier);
  if (inserting || earlier != slot) ++slots_[slot].balance;
  if (earlier != slot) leave(earlier);
}

void Fold::truncate() {
  if (is_marked_ || standing_ == Standing::foreign) return;
  // The log cannot tell the truncation of a table from that of its only partition.
  const std::vector<Part>& listed = saved_.source.revision.parts;
  const bool is_one_partition = listed.size() <= 2 && !part_.empty() && part_ != listed.front().id;
  if (keeps_departed_rows_ && is_one_partition) return truncate_part({});
  truncated_ = true;
  slot_by_key_.clear();
  slots_.clear();
  cells_.clear();
}

void Fold::truncate_part(std::string_view what) {
  if (part_.empty()) throw NeedsResync(std::string(what), Sweep::source_deleted);
  if (standing_ == Standing::own || standing_ == Standing::unread) parts_.truncated.insert(part_);
}

void Fold::invalidate(std::string_view reason) { throw NeedsResync(std::string(reason)); }

void Fold::restart() {
  restarted_ = true;
  ++epoch_;
}

std::size_t Fold::slot_for(Row logged, Row fallback, bool inserting) {
  const auto key_cell = [&](std::size_t column) {
    const Cell cell = logged[places_[column]];
    return cell.is_unchanged() ? fallback[places_[column]] : cell;
  };
  packed_key_.clear();
  for (const std::size_t column : selection_.key) pack_cell(packed_key_, key_cell(column));

  const std::size_t slot = slot_by_key_.number_of(packed_key_);
  if (slot < slots_.size()) {
    slots_[slot].changed_again = true;
    return slot;
  }
  slots_.push_back({.inserted = inserting});
  cells_.resize(cells_.size() + selection_.columns.size());
  for (const std::size_t column : selection_.key) cells_of(slot)[column] = key_cell(column);
  return slot;
}

void Fold::leave(std::size_t slot) {
  slots_[slot].state = takes_values() ? State::deleted : State::marked;
  --slots_[slot].balance;
  if (failpoint::is_planted("fold_cancels") && slots_[slot].inserted) {
    slots_[slot].state = State::forgotten;
  }
}

void Fold::put(std::size_t slot, const Change& change, std::size_t earlier) {
  // An earlier version of the row can fill in unchanged cells only if it is from the same epoch.
  // One from before a restart may really be later than this change, and one from before a marked
  // write may have been overwritten.
  const bool is_recent = earlier != absent && slots_[earlier].epoch == epoch_;
  const State known = is_recent ? slots_[earlier].state : State::marked;
  const bool knows_earlier = known == State::put || (known == State::patched && earlier == slot);
  const bool may_patch =
      mode_ == Mode::by_patch && earlier == slot && (knows_earlier || !slots_[slot].changed_again);
  // A document that the log left out is not an unchanged one.
  const bool lacks_document = saved_.source.holds_documents && change.after.back().is_unchanged();
  State state = takes_values() && !lacks_document ? State::put : State::marked;
  const std::span<Cell> row = cells_of(slot);
  bool lacks_generated = false;
  for (std::size_t column = 0; state != State::marked && column < row.size(); ++column) {
    const std::size_t place = places_[column];
    Cell cell = place == absent ? absent_cell(column) : change.after[place];
    if (cell.is_unchanged() && place != absent) {
      if (!change.before.empty()) cell = change.before[place];
      if (cell.is_unchanged() && knows_earlier) cell = row_of(earlier)[column];
    }
    if (cell.is_unchanged() && leaves_out_generated_ && selection_.columns[column].generated &&
        place == absent) {
      lacks_generated = true;
    } else if (cell.is_unchanged()) {
      state = may_patch && place != absent ? State::patched : State::marked;
    }
    if (state != State::marked) row[column] = cell;
  }
  if (lacks_generated && state == State::patched) state = State::marked;
  // A lookup would take the row for deleted, so the target's older version is the best there is.
  if (state == State::marked && standing_ == Standing::kept) state = State::forgotten;
  slots_[slot].state = state;
  slots_[slot].epoch = epoch_;
}

// The value of a column that the layout lacks. No lookup can tell it for a part that is gone.
Cell Fold::absent_cell(std::size_t column) const {
  if (standing_ != Standing::kept) return Cell::unchanged();
  const std::optional<std::string>& backfill = selection_.columns[column].backfill;
  return backfill ? Cell(*backfill) : Cell::null();
}

std::span<Cell> Fold::cells_of(std::size_t slot) {
  return std::span(cells_).subspan(slot * selection_.columns.size(), selection_.columns.size());
}

Row Fold::row_of(std::size_t slot) const {
  return Row(cells_).subspan(slot * selection_.columns.size(), selection_.columns.size());
}

Rows Fold::inserted_keys(bool only) const {
  Rows keys(selection_.key.size());
  for (std::size_t slot = 0; slot < slots_.size(); ++slot) {
    if (slots_[slot].inserted && !(only && slots_[slot].changed_again)) {
      keys.append(row_of(slot), selection_.key);
    }
  }
  return keys;
}

void Fold::forget(Row key) {
  packed_key_.clear();
  pack_row(packed_key_, key);
  slots_.at(slot_by_key_.number_of(packed_key_)).state = State::forgotten;
}

// Packed keys sort by length first, which is the order of their index for counters and uuids. Their
// first bytes are enough for that, and far quicker to compare as numbers.
std::vector<std::uint32_t> Fold::slots_in_key_order() const {
  using Head = std::array<std::uint64_t, 2>;
  std::vector<std::pair<Head, std::uint32_t>> heads;
  heads.reserve(slots_.size());
  for (const std::string_view key : slot_by_key_.keys()) {
    Head head{};
    std::memcpy(head.data(), key.data(), std::min(key.size(), sizeof head));
    heads.push_back(
        {{be64toh(head[0]), be64toh(head[1])}, static_cast<std::uint32_t>(heads.size())});
  }
  std::ranges::sort(heads, [](const auto& one, const auto& other) {
    return std::tie(one.first[0], one.first[1], one.second) <
           std::tie(other.first[0], other.first[1], other.second);
  });
  const auto slots = heads | std::views::values;
  return {slots.begin(), slots.end()};
}

Folded Fold::result() const {
  const std::size_t key_width = selection_.key.size();
  const std::size_t width = selection_.columns.size();
  Folded folded{truncated_,  Rows(key_width), Rows(width),     Rows(width),
                Rows(width), Rows(key_width), Rows(key_width), transactions_};
  for (const std::uint32_t index : slots_in_key_order()) {
    const Slot& slot = slots_[index];
    const Row row = row_of(index);
    if (std::ranges::any_of(selection_.key, [&](auto column) { return row[column].is_null(); })) {
      // Any number of rows can have a key with a NULL in it, and no lookup finds them. So the count
      // of their inserts and deletes tells whether one is left.
      if (slot.balance > 0) folded.keyless.append(row, selection_.key);
      if (slot.balance < 0) folded.deletes.append(row, selection_.key);
    } else if (slot.state == State::put) {
      (slot.inserted ? folded.inserts : folded.upserts).append(row);
    } else if (slot.state == State::patched) {
      folded.patches.append(row);
    } else if (slot.state != State::forgotten) {
      (slot.state == State::deleted ? folded.deletes : folded.marked).append(row, selection_.key);
    }
  }
  return folded;
}

}  // namespace rowtide
