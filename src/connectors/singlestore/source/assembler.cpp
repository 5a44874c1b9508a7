#include "connectors/singlestore/source/assembler.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "connectors/singlestore/source/catalog.h"
#include "model/packing.h"

namespace rowtide::singlestore {
namespace {

Layout layout_of(const TableSchema& table) {
  Layout layout;
  for (const Column& column : table.columns) {
    layout.push_back({column.name, column.type_tag, is_in_identity(table, column)});
  }
  return layout;
}

}  // namespace

TransactionAssembler::TransactionAssembler(const TableSchema& table, std::size_t partitions,
                                           std::function<void(TransactionPart)> deliver)
    : layout_(std::make_shared<const Layout>(layout_of(table))),
      deliver_(std::move(deliver)),
      open_(partitions) {}

void TransactionAssembler::add(const Record& record) {
  TransactionPart& part = open(record);
  if (record.kind == Record::Kind::begin_snapshot) part.transaction.is_snapshot = true;
  if (record.kind == Record::Kind::commit) {
    held_bytes_ -= part.changes.size();
    part.commit_offset = record.offset;
    deliver_(std::move(part));
    open_[record.partition].reset();
    return;
  }
  if (record.kind != Record::Kind::change) return;

  if (part.changes.empty()) part.transaction.detail = in_hex(record.transaction);
  const std::size_t size_before = part.changes.size();
  pack_number(part.changes, std::to_underlying(record.operation));
  pack_string(part.changes, record.offset);
  pack_row(part.changes, record.row);
  if (record.operation == Operation::insert) ++part.rows_gained;
  if (record.operation == Operation::remove) {
    --part.rows_gained;
    ++deletes_;
  }
  held_bytes_ += part.changes.size() - size_before;
  if (held_bytes_ < most_held_bytes) return;
  const auto size = [](const std::optional<TransactionPart>& one) {
    return one ? one->changes.size() : 0;
  };
  if (auto& largest = *std::ranges::max_element(open_, {}, size)) deliver_part(*largest);
}

bool TransactionAssembler::has_open_transaction() const {
  return std::ranges::any_of(open_, [](const auto& part) { return part.has_value(); });
}

TransactionPart& TransactionAssembler::open(const Record& record) {
  std::optional<TransactionPart>& part = open_[record.partition];
  if (part) return *part;
  // OBSERVE gives no commit time, so the time of reading stands in for it.
  const auto now = std::chrono::floor<std::chrono::microseconds>(std::chrono::system_clock::now());
  return part.emplace(
      TransactionPart{.transaction = {.committed_at = now,
                                      .partition = record.partition,
                                      .partitions = static_cast<std::uint32_t>(open_.size())},
                      .layout = layout_});
}

void TransactionAssembler::deliver_part(TransactionPart& part) {
  held_bytes_ -= part.changes.size();
  deliver_({part.transaction, layout_, std::exchange(part.changes, {})});
}

void advance(Place& place, const TransactionPart& part) {
  const std::uint32_t partition = part.transaction.partition;
  std::erase(place.midway, partition);
  if (!part.commit_offset) {
    place.midway.push_back(partition);
    return;
  }
  place.offsets[partition] = *part.commit_offset;
  const std::int64_t rows = static_cast<std::int64_t>(place.least_rows) + part.rows_gained;
  place.least_rows = static_cast<std::uint64_t>(std::max<std::int64_t>(rows, 0));
}

void unpack_changes(const TransactionPart& part, const std::function<void(const Change&)>& visit) {
  std::vector<Cell> cells(part.layout->size());
  for (Unpacker in(part.changes); !in.done();) {
    Change change{.operation = static_cast<Operation>(in.number()), .place = in.string()};
    for (Cell& cell : cells) cell = in.cell();
    (change.operation == Operation::remove ? change.before : change.after) = cells;
    visit(change);
  }
}

}  // namespace rowtide::singlestore
