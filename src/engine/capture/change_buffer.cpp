#include "engine/capture/change_buffer.h"

#include <fmt/core.h>

#include <algorithm>

#include "engine/mirror/commit_times.h"

namespace rowtide {
namespace {

std::size_t bytes_of(const Change& change) {
  std::size_t bytes = 0;
  for (const Cell cell : change.before) bytes += cell.value().size();
  for (const Cell cell : change.after) bytes += cell.value().size();
  return bytes;
}

}  // namespace

template <typename Write>
void ChangeBuffer::write(std::size_t table, const Write& to_writer) {
  if (!is_touched_[table]) {
    is_touched_[table] = true;
    touched_.push_back(table);
  }
  EntryWriter& writer = writers_[table];
  const std::size_t size_before = writer.size();
  to_writer(writer);
  open_bytes_ += writer.size() - size_before;
}

void ChangeBuffer::begin(const Transaction& transaction) {
  transaction_ = transaction;
  if (transaction.note.empty()) return;
  // If a marked transaction's deletes found no rows, its note is the log's only record of them.
  const CommitTimes noted(transaction.note);
  if (noted.deleted().empty()) return;
  const auto table = std::ranges::find(tables_, noted.table());
  if (table == tables_.end()) return;
  write(static_cast<std::size_t>(table - tables_.begin()),
        [&](EntryWriter& writer) { writer.name(transaction); });
}

void ChangeBuffer::provenance(std::size_t table, const Provenance& provenance) {
  writers_[table].provenance(provenance);
}

void ChangeBuffer::change(std::size_t table, const std::shared_ptr<const Layout>& layout,
                          const Change& change) {
  if (bytes_of(change) > largest_change_) return large_change(table, layout, change);
  write(table, [&](EntryWriter& writer) { writer.change(transaction_, layout, change); });
}

void ChangeBuffer::large_change(std::size_t table, const std::shared_ptr<const Layout>& layout,
                                Change change) {
  // Only the old values of the key are needed, and no key comes near this size.
  std::vector<Cell> before(change.before.begin(), change.before.end());
  const auto is_large = [&](Cell cell) { return cell.value().size() > largest_change_ / 100; };
  std::ranges::replace_if(before, is_large, Cell::unchanged());
  change.before = before;
  if (const std::size_t bytes = bytes_of(change); bytes > largest_change_) {
    return invalidate(table, fmt::format("a row of {} bytes is too large for the journal", bytes));
  }
  write(table, [&](EntryWriter& writer) { writer.change(transaction_, layout, change); });
}

void ChangeBuffer::truncate(std::size_t table) {
  write(table, [&](EntryWriter& writer) { writer.truncate(transaction_); });
}

void ChangeBuffer::truncate_part(std::size_t table, std::string_view what) {
  write(table, [&](EntryWriter& writer) { writer.truncate_part(transaction_, what); });
}

void ChangeBuffer::invalidate(std::size_t table, std::string_view reason) {
  write(table, [&](EntryWriter& writer) { writer.invalidate(reason); });
}

void ChangeBuffer::doubt(std::size_t table, const TableName& part) {
  write(table, [&](EntryWriter& writer) { writer.doubt(to_string(part)); });
}

void ChangeBuffer::watermark(std::string_view token) { watermarks_.emplace_back(token); }

void ChangeBuffer::commit() {
  for (const std::size_t table : touched_) {
    writers_[table].commit();
    is_touched_[table] = false;
    if (!is_committed_[table]) committed_.push_back(table);
    is_committed_[table] = true;
  }
  touched_.clear();
  committed_bytes_ += std::exchange(open_bytes_, 0);
  has_finished_ |= std::exchange(unfinished_, false);
}

void ChangeBuffer::restart() {
  for (std::size_t table = 0; table < writers_.size(); ++table) {
    write(table, [](EntryWriter& writer) { writer.restart(); });
  }
  commit();
  unfinished_ = true;
}

ChangeBuffer::Taken ChangeBuffer::take(CutCounter& counter) {
  const bool cuts_transaction = !has_committed() && open_bytes_ >= full_at / 2;
  unfinished_ |= cuts_transaction;
  has_finished_ = false;

  const std::vector<std::size_t>& tables = cuts_transaction ? touched_ : committed_;
  const Cut cut =
      counter.open(tables, std::exchange(cuts_transaction ? open_bytes_ : committed_bytes_, 0));
  Taken taken{.watermarks = std::exchange(watermarks_, {}), .unfinished = unfinished_};
  for (const std::size_t table : tables) {
    EntryWriter& writer = writers_[table];
    std::string entry = cuts_transaction ? writer.take_all(cut) : writer.take_committed(cut);
    if (!entry.empty()) taken.entries.emplace_back(table, std::move(entry));
    is_committed_[table] = false;
  }
  committed_.clear();
  return taken;
}

}  // namespace rowtide
