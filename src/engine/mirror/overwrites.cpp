#include "engine/mirror/overwrites.h"

#include <algorithm>
#include <vector>

#include "engine/lane/documents.h"
#include "engine/mirror/fold.h"

namespace rowtide {
namespace {

class KeyChangeReader final : public EntryVisitor {
 public:
  KeyChangeReader(const Selection& selection, const SavedSchema& saved, Offset entry,
                  const std::function<void(const KeyChange&)>& visit)
      : selection_(selection), saved_(saved), number_{entry, 0}, visit_(visit) {}

  void layout(const Layout& layout) override {
    places_.clear();
    for (const Column& column : selection_.columns) {
      std::optional<std::size_t> place = place_in_layout(layout, column, saved_.former_names);
      // A value from before a change of type may no longer be valid, but a key has no substitute.
      const bool is_key = std::ranges::count(selection_.key, places_.size()) > 0;
      if (place && !is_key && layout[*place].type_tag != column.type_tag) place.reset();
      places_.push_back(place);
    }
  }

  void transaction(const Transaction& transaction) override {
    transaction_ = transaction;
    noted_ = CommitTimes(transaction.note);
    if (noted_.table() != selection_.table) return;
    transaction_.is_marked = true;
    for (const Row key : noted_.deleted()) {
      if (key.size() == selection_.key.size()) emit(key, {}, {});
    }
    transaction_.is_marked = transaction.is_marked;
  }

  void change(const Change& change) override {
    const std::vector<Cell> before = selected(change.before, {});
    const std::vector<Cell> after = selected(change.after, change.before);
    const std::vector<Cell> old_key = key_of(before);
    const std::vector<Cell> new_key = key_of(after);
    if (!old_key.empty() && old_key != new_key) emit(old_key, {}, {});
    if (!new_key.empty()) emit(new_key, after, change.place);
  }

  void truncate() override { emit({}, {}, {}); }
  void invalidate(std::string_view /*reason*/) override {}
  void restart() override {}

 private:
  std::vector<Cell> selected(Row logged, Row fallback) const {
    std::vector<Cell> cells;
    if (logged.empty()) return cells;
    for (const std::optional<std::size_t>& place : places_) {
      cells.push_back(place ? logged[*place] : Cell::unchanged());
      if (place && cells.back().is_unchanged() && !fallback.empty())
        cells.back() = fallback[*place];
    }
    return cells;
  }

  // Empty unless the row has a value for every column of the key.
  std::vector<Cell> key_of(Row row) const {
    std::vector<Cell> key;
    for (const std::size_t column : selection_.key) {
      if (row.empty() || !row[column].has_value()) return {};
      key.push_back(row[column]);
    }
    return key;
  }

  void emit(Row key, Row row, std::string_view place) {
    ++number_.index;
    CommitTimes::Stamp stamp = noted_.of(key);
    if (!stamp.made_at && !key.empty() && !transaction_.is_marked) {
      stamp.made_at = transaction_.committed_at;
    }
    visit_({number_, transaction_, key, row, place, stamp});
  }

  const Selection& selection_;
  const SavedSchema& saved_;
  ChangeNumber number_;
  const std::function<void(const KeyChange&)>& visit_;
  std::vector<std::optional<std::size_t>> places_;  // Of each selected column in the layout.
  Transaction transaction_;
  CommitTimes noted_;
};

// If `next` repeats a change that is older than `last`, or than what `last` had superseded, it has
// landed on a later change. Returns the latest such change.
std::optional<Overwrites::Superseded> superseded_by(const CommitTimes::Stamp& next,
                                                    const Overwrites::Overwrite& last) {
  const Overwrites::Superseded latest =
      last.superseded.value_or(Overwrites::Superseded{.number = last.number, .stamp = last.stamp});
  if (!next.is_repeat || !latest.stamp.is_later_than(next)) return std::nullopt;
  return latest;
}

}  // namespace

void for_each_key_change(std::span<const std::string_view> entries, Offset first,
                         const OpenTable& table, const SavedSchema& saved,
                         const std::function<void(const KeyChange&)>& visit) {
  for (std::size_t index = 0; index < entries.size(); ++index) {
    KeyChangeReader reader(table.mapping.selection, saved, first + index, visit);
    read_as_columns(entries.subspan(index, 1), table, reader);
  }
}

void Overwrites::note(const KeyChange& change) {
  Overwrite fresh{.number = change.number,
                  .transaction = change.transaction.id,
                  .is_marked = change.transaction.is_marked,
                  .stamp = change.stamp};
  if (change.key.empty()) {
    by_key_.clear();
    truncate_ = fresh.is_marked ? std::optional(fresh) : std::nullopt;
  } else if (fresh.is_marked || fresh.stamp.is_repeat) {
    Overwrite& last = by_key_[packed(change.key)];
    if (last.stands) {
      fresh.superseded = superseded_by(fresh.stamp, last);
      // Writes that follow one another are one conflict, unless its winner changes.
      fresh.reported_as_won = last.reported_as_won;
    }
    last = fresh;
  } else if (Overwrite* last = empty() ? nullptr : after({}, packed(change.key))) {
    last->stands = false;
  }
}

void Overwrites::trim(Offset checkpoint) {
  if (truncate_ && truncate_->number.entry < checkpoint) truncate_.reset();
  // The map is trimmed only when it has doubled, so that a long backlog is not walked for each
  // batch.
  if (by_key_.size() < 2 * size_when_trimmed_) return;
  std::erase_if(by_key_, [&](const auto& one) { return one.second.number.entry < checkpoint; });
  size_when_trimmed_ = by_key_.size();
}

Overwrites::Overwrite* Overwrites::after(ChangeNumber number, const std::string& packed_key) {
  auto found = by_key_.find(packed_key);
  if (found == by_key_.end() && truncate_) found = by_key_.emplace(packed_key, *truncate_).first;
  return found != by_key_.end() && number < found->second.number ? &found->second : nullptr;
}

}  // namespace rowtide
