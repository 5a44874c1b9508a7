#include "state/journal/entry.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace rowtide {
namespace {

enum class Tag : char {
  layout = 'L',
  redacted_layout = 'H',
  transaction = 'T',
  origin = 'O',
  provenance = 'S',
  place = 'P',
  insert = 'I',
  update = 'U',
  update_with_before = 'B',
  remove = 'D',
  truncate = 'X',
  truncate_part = 'Y',
  invalidate = 'V',
  doubt = 'Q',
  restart = 'R',
};

constexpr std::uint64_t ends_transaction_flag = 1;
constexpr std::uint64_t has_cut_flag = 2;

constexpr std::uint64_t snapshot_flag = 1;
constexpr std::uint64_t marked_flag = 2;
constexpr std::uint64_t note_flag = 4;

void pack_tag(std::string& out, Tag tag) { out.push_back(static_cast<char>(tag)); }

void pack_layout(std::string& out, const Layout& layout) {
  const bool has_redactions = is_redacted(layout);
  pack_tag(out, has_redactions ? Tag::redacted_layout : Tag::layout);
  pack_number(out, layout.size());
  for (const LayoutColumn& column : layout) {
    pack_string(out, column.name);
    pack_string(out, column.type_tag);
    pack_number(out, column.in_identity ? 1 : 0);
    if (!has_redactions) continue;
    pack_number(out, std::to_underlying(column.redaction));
    pack_string(out, column.mask);
  }
}

Layout unpack_layout(Unpacker& in, Tag tag) {
  Layout layout;
  for (std::uint64_t left = in.number(); left > 0; --left) {
    layout.push_back({std::string(in.string()), std::string(in.string()), in.number() != 0});
    if (tag == Tag::layout) continue;
    const std::uint64_t redaction = in.number();
    if (redaction > std::to_underlying(Redaction::without_fields)) {
      throw std::out_of_range("a journal entry has an unknown redaction");
    }
    layout.back().redaction = static_cast<Redaction>(redaction);
    layout.back().mask = in.string();
  }
  return layout;
}

void pack_transaction(std::string& out, const Transaction& transaction) {
  if (transaction != Transaction{transaction.id, transaction.committed_at}) {
    pack_tag(out, Tag::origin);
    pack_number(out, transaction.partition);
    pack_number(out, transaction.partitions);
    pack_string(out, transaction.detail);
    pack_number(out, (transaction.is_snapshot ? snapshot_flag : 0) |
                         (transaction.is_marked ? marked_flag : 0) |
                         (transaction.note.empty() ? 0 : note_flag));
    if (!transaction.note.empty()) pack_string(out, transaction.note);
  }
  pack_tag(out, Tag::transaction);
  pack_number(out, transaction.id);
  pack_number(out, static_cast<std::uint64_t>(transaction.committed_at.time_since_epoch().count()));
}

Transaction unpack_origin(Unpacker& in) {
  Transaction origin{.partition = static_cast<std::uint32_t>(in.number()),
                     .partitions = static_cast<std::uint32_t>(in.number()),
                     .detail = std::string(in.string())};
  const std::uint64_t flags = in.number();
  origin.is_snapshot = (flags & snapshot_flag) != 0;
  origin.is_marked = (flags & marked_flag) != 0;
  if ((flags & note_flag) != 0) origin.note = in.string();
  return origin;
}

Transaction unpack_transaction(Unpacker& in, Transaction origin) {
  origin.id = in.number();
  origin.committed_at += std::chrono::microseconds(static_cast<std::int64_t>(in.number()));
  return origin;
}

void pack_provenance(std::string& out, const Provenance& provenance) {
  pack_tag(out, Tag::provenance);
  pack_string(out, provenance.table);
  pack_string(out, provenance.part);
  pack_number(out, provenance.had_name ? 1 : 0);
  pack_number(out, provenance.is_redefined ? 1 : 0);
}

Provenance unpack_provenance(Unpacker& in) {
  return {std::string(in.string()), std::string(in.string()), in.number() != 0, in.number() != 0};
}

Tag tag_of(const Change& change) {
  if (change.operation == Operation::insert) return Tag::insert;
  if (change.operation == Operation::remove) return Tag::remove;
  return change.before.empty() ? Tag::update : Tag::update_with_before;
}

EntryHeader unpack_header(Unpacker& in) {
  EntryHeader header{in.number(), in.number()};
  const std::uint64_t flags = in.number();
  header.ends_transaction = (flags & ends_transaction_flag) != 0;
  if ((flags & has_cut_flag) != 0) header.cut = in.number();
  return header;
}

// Reads rows of one layout into the same cells.
class RowUnpacker {
 public:
  RowUnpacker() = default;
  explicit RowUnpacker(const Layout& layout) : cells_(layout.size()) {
    for (std::size_t place = 0; place < layout.size(); ++place) {
      if (layout[place].redaction == Redaction::masked) masked_.push_back(place);
    }
  }

  Row next(Unpacker& in) {
    for (Cell& cell : cells_) cell = in.cell();
    for (const std::size_t place : masked_) {
      if (cells_[place].has_value()) cells_[place] = Cell::masked(cells_[place].value());
    }
    return cells_;
  }

 private:
  std::vector<Cell> cells_;
  std::vector<std::size_t> masked_;
};

}  // namespace

bool is_redacted(const Layout& layout) {
  return std::ranges::any_of(
      layout, [](const LayoutColumn& column) { return column.redaction != Redaction::none; });
}

void EntryWriter::provenance(const Provenance& provenance) {
  provenance_ = std::make_shared<const Provenance>(provenance);
}

void EntryWriter::record_provenance() {
  if (current_.provenance == provenance_) return;
  pack_provenance(records_, *provenance_);
  // A redefinition is recorded only once, not again in later entries.
  if (provenance_->is_redefined)
    provenance({provenance_->table, provenance_->part, provenance_->had_name});
  current_.provenance = provenance_;
}

void EntryWriter::change(const Transaction& transaction,
                         const std::shared_ptr<const Layout>& layout, const Change& change) {
  record_provenance();
  if (layout != current_.layout) {
    // Partitions mostly have equal layouts, which need not be spelled out again.
    if (!current_.layout || *layout != *current_.layout) pack_layout(records_, *layout);
    current_.layout = layout;
  }
  name(transaction);
  if (!change.place.empty()) {
    pack_tag(records_, Tag::place);
    pack_string(records_, change.place);
  }
  pack_tag(records_, tag_of(change));
  pack_row(records_, change.before);
  pack_row(records_, change.after);
  ++current_.changes;
  current_.cells += layout->size();
}

void EntryWriter::name(const Transaction& transaction) {
  if (!std::exchange(names_transaction_, true)) pack_transaction(records_, transaction);
}

void EntryWriter::truncate(const Transaction& transaction) {
  record_provenance();
  name(transaction);
  pack_tag(records_, Tag::truncate);
}

void EntryWriter::truncate_part(const Transaction& transaction, std::string_view what) {
  record_provenance();
  name(transaction);
  pack_tag(records_, Tag::truncate_part);
  pack_string(records_, what);
}

void EntryWriter::invalidate(std::string_view reason) {
  pack_tag(records_, Tag::invalidate);
  pack_string(records_, reason);
}

void EntryWriter::doubt(std::string_view part) {
  pack_tag(records_, Tag::doubt);
  pack_string(records_, part);
}

void EntryWriter::restart() { pack_tag(records_, Tag::restart); }

void EntryWriter::commit() {
  committed_ = current_;
  committed_.bytes = records_.size();
  names_transaction_ = false;
}

std::string EntryWriter::take_committed(Cut cut) {
  if (committed_.bytes == 0) return {};
  if (committed_.bytes == records_.size()) return take_all(cut);
  std::string entry = entry_up_to(committed_, true, cut);

  // The rest becomes the start of the next entry, which must state its own context.
  std::string head;
  if (committed_.provenance) pack_provenance(head, *committed_.provenance);
  if (committed_.layout) pack_layout(head, *committed_.layout);
  records_.replace(0, committed_.bytes, head);
  current_.changes -= committed_.changes;
  current_.cells -= committed_.cells;
  committed_ = {};
  return entry;
}

std::string EntryWriter::take_all(Cut cut) {
  if (records_.empty()) return {};
  current_.bytes = records_.size();
  std::string entry = entry_up_to(current_, committed_.bytes == records_.size(), cut);
  // Swapping gives the memory back, which matters with a thousand tables.
  EntryWriter fresh;
  fresh.provenance_ = provenance_;
  std::swap(*this, fresh);
  return entry;
}

std::string EntryWriter::entry_up_to(const Point& point, bool ends_transaction, Cut cut) const {
  std::string entry;
  pack_number(entry, point.changes);
  pack_number(entry, point.cells);
  pack_number(entry, has_cut_flag | (ends_transaction ? ends_transaction_flag : 0));
  pack_number(entry, cut);
  return std::move(entry.append(records_, 0, point.bytes));
}

EntryHeader read_entry_header(std::string_view entry) {
  Unpacker in(entry);
  return unpack_header(in);
}

// Every change comes after its transaction, so no row has to be read.
std::optional<CommitTime> read_first_commit(std::string_view entry) {
  Unpacker in(entry);
  unpack_header(in);
  while (!in.done()) {
    switch (const auto tag = static_cast<Tag>(in.number())) {
      case Tag::transaction:
        return unpack_transaction(in, {}).committed_at;
      case Tag::layout:
      case Tag::redacted_layout:
        unpack_layout(in, tag);
        break;
      case Tag::origin:
        unpack_origin(in);
        break;
      case Tag::provenance:
        unpack_provenance(in);
        break;
      case Tag::invalidate:
      case Tag::doubt:
        in.string();
        break;
      case Tag::restart:
        break;
      default:
        throw std::out_of_range("a journal entry has a change before its transaction");
    }
  }
  return std::nullopt;
}

void read_entry(std::string_view entry, EntryVisitor& visitor) {
  Unpacker in(entry);
  unpack_header(in);
  RowUnpacker before;
  RowUnpacker after;
  Transaction origin;
  std::string_view place;
  bool has_layout = false;
  const auto visit = [&](Operation operation, Row old_row, Row new_row) {
    if (!has_layout) throw std::out_of_range("a journal entry has a change before its layout");
    visitor.change({operation, old_row, new_row, std::exchange(place, {})});
  };
  while (!in.done()) {
    switch (const auto tag = static_cast<Tag>(in.number())) {
      case Tag::layout:
      case Tag::redacted_layout: {
        const Layout layout = unpack_layout(in, tag);
        before = after = RowUnpacker(layout);
        has_layout = true;
        visitor.layout(layout);
        break;
      }
      case Tag::origin:
        origin = unpack_origin(in);
        break;
      case Tag::transaction:
        visitor.transaction(unpack_transaction(in, std::exchange(origin, {})));
        break;
      case Tag::provenance:
        visitor.provenance(unpack_provenance(in));
        break;
      case Tag::doubt:
        visitor.doubt(in.string());
        break;
      case Tag::place:
        place = in.string();
        break;
      case Tag::insert:
        visit(Operation::insert, {}, after.next(in));
        break;
      case Tag::update:
        visit(Operation::update, {}, after.next(in));
        break;
      case Tag::update_with_before: {
        const Row old_row = before.next(in);
        visit(Operation::update, old_row, after.next(in));
        break;
      }
      case Tag::remove:
        visit(Operation::remove, before.next(in), {});
        break;
      case Tag::truncate:
        visitor.truncate();
        break;
      case Tag::truncate_part:
        visitor.truncate_part(in.string());
        break;
      case Tag::invalidate:
        visitor.invalidate(in.string());
        break;
      case Tag::restart:
        visitor.restart();
        break;
      default:
        throw std::out_of_range("a journal entry has an unknown record");
    }
  }
}

}  // namespace rowtide
