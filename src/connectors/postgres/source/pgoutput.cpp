#include "connectors/postgres/source/pgoutput.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "connectors/postgres/origins.h"
#include "connectors/postgres/types.h"

namespace rowtide::postgres {
namespace {

Cell read_cell(MessageReader& reader) {
  switch (reader.byte()) {
    case 't':
      return Cell(reader.bytes(reader.integer<std::uint32_t>()));
    case 'n':
      return Cell::null();
    case 'u':
      return Cell::unchanged();
    default:
      throw_malformed("A logged value is of an unknown kind.");
  }
}

Row read_tuple(MessageReader& reader, const Layout& layout, std::vector<Cell>& cells) {
  if (reader.integer<std::uint16_t>() != layout.size()) {
    throw_malformed("A logged row does not match its table's columns.");
  }
  cells.resize(layout.size());
  for (Cell& cell : cells) cell = read_cell(reader);
  return cells;
}

}  // namespace

PgoutputDecoder::PgoutputDecoder(Router& router, std::string marker_prefix)
    : router_(router), marker_prefix_(std::move(marker_prefix)) {}

void PgoutputDecoder::decode(std::string_view message, std::string_view lsn, ChangeSink& sink,
                             Stop stop) {
  MessageReader reader(message);
  const char tag = reader.byte();
  // A transaction's origin, if it has one, comes just after its beginning.
  if (tag != 'O' && std::exchange(awaits_origin_, false)) sink.begin(transaction_);
  switch (tag) {
    case 'B':
      return begin(reader, sink);
    case 'C':
      return commit(reader, sink);
    case 'R':
      return define_relation(reader);
    case 'I':
      return change({.operation = Operation::insert, .place = lsn}, reader, sink, stop);
    case 'U':
      return change({.operation = Operation::update, .place = lsn}, reader, sink, stop);
    case 'D':
      return change({.operation = Operation::remove, .place = lsn}, reader, sink, stop);
    case 'T':
      return truncate(reader, sink, stop);
    case 'M':
      return logical_message(reader, sink);
    case 'O':
      reader.integer<Lsn>();
      transaction_.is_marked = flags_marked_writes_ && reader.string().starts_with(origin_prefix);
      return;
    case 'Y':  // A type's name.
    case 'A':  // Version 18 can report the abort of a transaction that it never sent.
      return;
    default:
      throw_malformed(fmt::format("The log holds a message of the unknown kind {:#x}.", tag));
  }
}

void PgoutputDecoder::begin(MessageReader& reader, ChangeSink& sink) {
  reader.integer<Lsn>();
  const std::chrono::microseconds time(reader.integer<std::int64_t>());
  const auto xid = reader.integer<std::uint32_t>();
  if (std::exchange(in_transaction_, true)) throw_malformed("A transaction began inside another.");
  ++transactions_;
  transaction_ = {.id = xid, .committed_at = postgres_epoch + time};
  // Events tell where the transaction before theirs ended.
  if (committed_ != 0) append_integer(transaction_.detail, committed_);
  awaits_origin_ = flags_marked_writes_;
  if (!awaits_origin_) sink.begin(transaction_);
}

void PgoutputDecoder::commit(MessageReader& reader, ChangeSink& sink) {
  if (!in_transaction_) throw_malformed("A commit came outside a transaction.");
  reader.byte();
  reader.integer<Lsn>();
  committed_ = reader.integer<Lsn>();
  in_transaction_ = false;
  sink.commit();
}

void PgoutputDecoder::define_relation(MessageReader& reader) {
  const auto oid = reader.integer<std::uint32_t>();
  TableName name{std::string(reader.string()), std::string(reader.string())};
  reader.byte();
  Layout layout(reader.integer<std::uint16_t>());
  for (LayoutColumn& column : layout) {
    column.in_identity = (reader.byte() & 1) != 0;
    column.name = reader.string();
    column.type_tag = to_tag({reader.integer<Oid>(), reader.integer<std::int32_t>()});
  }
  // The transaction that made a partition can reach us before the catalog shows it. The next
  // transaction to use it cannot, so ask in both.
  relations_[oid] = {
      .name = std::move(name), .layout = shared(std::move(layout)), .routings_left = 2};
}

std::shared_ptr<const Layout> PgoutputDecoder::shared(Layout layout) {
  std::erase_if(layouts_, [](const auto& known) { return known.use_count() == 1; });
  const auto found =
      std::ranges::find_if(layouts_, [&](const auto& known) { return *known == layout; });
  if (found != layouts_.end()) return *found;
  return layouts_.emplace_back(std::make_shared<const Layout>(std::move(layout)));
}

const PgoutputDecoder::LoggedRelation& PgoutputDecoder::routed(std::uint32_t oid, Stop stop) {
  const auto found = relations_.find(oid);
  if (found == relations_.end() || !in_transaction_) {
    throw_malformed("A change came before its table's description, or outside a transaction.");
  }
  LoggedRelation& relation = found->second;
  if (relation.routings_left > 0 && relation.routed_in != transactions_) {
    relation.tables = router_.tables_of(oid, relation.name, stop);
    relation.routed_in = transactions_;
    --relation.routings_left;
  }
  return relation;
}

void PgoutputDecoder::change(Change decoded, MessageReader& reader, ChangeSink& sink, Stop stop) {
  const LoggedRelation& relation = routed(reader.integer<std::uint32_t>(), stop);
  if (relation.tables.empty()) return;
  const Layout& layout = *relation.layout;

  const char tuple = reader.byte();
  if (decoded.operation == (tuple == 'N' ? Operation::remove : Operation::insert)) {
    throw_malformed("A delete lacks its old row, or an insert has one.");
  }
  if (tuple != 'N') decoded.before = read_tuple(reader, layout, before_);
  if (tuple == 'K') {
    // Outside the identity, a key tuple's NULLs mean "not sent".
    for (std::size_t column = 0; column < layout.size(); ++column) {
      if (!layout[column].in_identity) before_[column] = Cell::unchanged();
    }
  }
  if (decoded.operation != Operation::remove) {
    if (tuple != 'N') reader.byte();
    decoded.after = read_tuple(reader, layout, after_);
    const bool gives_only_keys = transaction_.is_marked && transaction_.note.empty();
    for (std::size_t column = 0; gives_only_keys && column < layout.size(); ++column) {
      if (!layout[column].in_identity) after_[column] = Cell::unchanged();
    }
  }
  for (const std::size_t table : relation.tables) sink.change(table, relation.layout, decoded);
}

void PgoutputDecoder::truncate(MessageReader& reader, ChangeSink& sink, Stop stop) {
  const auto count = reader.integer<std::uint32_t>();
  reader.byte();
  std::map<std::size_t, std::vector<std::uint32_t>> emptied;
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto oid = reader.integer<std::uint32_t>();
    for (const std::size_t table : routed(oid, stop).tables) emptied[table].push_back(oid);
  }
  for (const auto& [table, relations] : emptied) {
    if (router_.make_up(table, relations, stop)) {
      sink.truncate(table);
    } else if (!transaction_.is_marked) {
      sink.truncate_part(table, fmt::format("the partition {} was truncated",
                                            to_string(relations_.at(relations.front()).name)));
    }
  }
}

void PgoutputDecoder::logical_message(MessageReader& reader, ChangeSink& sink) {
  const bool transactional = (reader.byte() & 1) != 0;
  reader.integer<Lsn>();
  const std::string_view prefix = reader.string();
  const bool is_note = flags_marked_writes_ && prefix == note_prefix;
  if ((prefix != marker_prefix_ && !is_note) || !transactional) return;
  if (!in_transaction_) throw_malformed("A marker came outside a transaction.");
  const std::string_view content = reader.bytes(reader.integer<std::uint32_t>());
  if (!is_note) return sink.marker(content);
  transaction_.note = content;
  sink.begin(transaction_);
}

}  // namespace rowtide::postgres
