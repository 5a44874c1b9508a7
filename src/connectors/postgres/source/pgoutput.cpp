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

// Returns the change with only `columns`. Its rows point into `cells`.
Change pick(Change change, std::span<const std::size_t> columns, std::vector<Cell>& cells) {
  cells.resize(2 * columns.size());
  std::span<Cell> free = cells;
  for (Row* row : {&change.before, &change.after}) {
    if (row->empty()) continue;
    std::ranges::transform(columns, free.begin(),
                           [&](std::size_t column) { return (*row)[column]; });
    *row = free.first(columns.size());
    free = free.subspan(columns.size());
  }
  return change;
}

}  // namespace

PgoutputDecoder::PgoutputDecoder(Router& router, std::string watermark_prefix,
                                 bool flags_marked_writes, Transcode transcode)
    : router_(router),
      watermark_prefix_(std::move(watermark_prefix)),
      flags_marked_writes_(flags_marked_writes),
      transcode_(std::move(transcode)) {}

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
      return define_relation(reader, stop);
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
  transaction_ = {.id = xid, .committed_at = postgres_epoch + time};
  // Debezium's events include the position at which the previous transaction ended.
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

std::string PgoutputDecoder::read_name(MessageReader& reader, Stop stop) const {
  std::string buffer;
  return std::string(transcode_ ? transcode_(reader.string(), buffer, stop) : reader.string());
}

void PgoutputDecoder::transcode(std::span<Cell> row, std::vector<std::string>& buffers,
                                Stop stop) const {
  if (!transcode_) return;
  buffers.resize(row.size());
  for (std::size_t column = 0; column < row.size(); ++column) {
    if (row[column].has_value())
      row[column] = Cell(transcode_(row[column].value(), buffers[column], stop));
  }
}

void PgoutputDecoder::define_relation(MessageReader& reader, Stop stop) {
  const auto oid = reader.integer<std::uint32_t>();
  TableName name{read_name(reader, stop), read_name(reader, stop)};
  reader.byte();
  Layout layout(reader.integer<std::uint16_t>());
  for (LayoutColumn& column : layout) {
    column.in_identity = (reader.byte() & 1) != 0;
    column.name = read_name(reader, stop);
    column.type_tag = to_tag({reader.integer<Oid>(), reader.integer<std::int32_t>()});
  }
  relations_[oid] = {.name = std::move(name), .layout = shared(std::move(layout))};
}

std::shared_ptr<const Layout> PgoutputDecoder::shared(Layout layout) {
  if (layouts_.size() > 2 * relations_.size()) {
    std::erase_if(layouts_, [](const auto& known) { return known.second.use_count() == 1; });
  }
  std::string columns;
  for (const LayoutColumn& column : layout) {
    columns += column.name + '\0' + column.type_tag + (column.in_identity ? '\1' : '\0');
  }
  std::shared_ptr<const Layout>& known = layouts_[columns];
  if (!known) known = std::make_shared<const Layout>(std::move(layout));
  return known;
}

// The server describes a relation again when it changes, but not when one of its ancestors does. A
// lane that finds a new part waits for a watermark before it copies the part, so each relation is
// routed again after each watermark.
const PgoutputDecoder::LoggedRelation& PgoutputDecoder::routed(std::uint32_t oid, ChangeSink& sink,
                                                               Stop stop) {
  const auto found = relations_.find(oid);
  if (found == relations_.end() || !in_transaction_) {
    throw_malformed("A change came before its table's description, or outside a transaction.");
  }
  LoggedRelation& relation = found->second;
  if (relation.is_routed && relation.routed_after == watermarks_) return relation;

  Router::Route route = router_.route(oid, relation.name, *relation.layout,
                                      static_cast<std::uint32_t>(transaction_.id), stop);
  relation.destinations.clear();
  for (Router::Placement& placement : route.placements) {
    announce(oid, placement, /*is_redefined=*/!relation.is_routed, sink);
    relation.destinations.push_back(destination_for(std::move(placement), relation));
  }
  for (const std::size_t table : route.doubted) sink.doubt(table, relation.name);
  relation.is_routed = true;
  relation.routed_after = watermarks_;
  return relation;
}

PgoutputDecoder::Destination PgoutputDecoder::destination_for(Router::Placement placement,
                                                              const LoggedRelation& relation) {
  Layout layout;
  std::vector<std::size_t> columns;
  for (std::size_t column = 0; column < relation.layout->size(); ++column) {
    if (std::ranges::count(placement.columns, (*relation.layout)[column].name) == 0) continue;
    layout.push_back((*relation.layout)[column]);
    columns.push_back(column);
  }
  if (columns.empty()) return {std::move(placement), relation.layout};
  return {std::move(placement), shared(std::move(layout)), std::move(columns)};
}

void PgoutputDecoder::announce(std::uint32_t oid, const Router::Placement& placement,
                               bool is_redefined, ChangeSink& sink) {
  if (announced_.size() <= placement.table) announced_.resize(placement.table + 1);
  announced_[placement.table] = oid;
  sink.provenance(placement.table, {std::to_string(placement.root), std::to_string(oid),
                                    placement.had_name, is_redefined});
}

void PgoutputDecoder::change(Change decoded, MessageReader& reader, ChangeSink& sink, Stop stop) {
  const auto oid = reader.integer<std::uint32_t>();
  const LoggedRelation& relation = routed(oid, sink, stop);
  if (relation.destinations.empty()) return;
  const Layout& layout = *relation.layout;

  const char tuple = reader.byte();
  if (decoded.operation == (tuple == 'N' ? Operation::remove : Operation::insert)) {
    throw_malformed("A delete lacks its old row, or an insert has one.");
  }
  if (tuple != 'N') {
    decoded.before = read_tuple(reader, layout, before_);
    transcode(before_, before_buffers_, stop);
  }
  if (tuple == 'K') {
    // Outside the identity, a key tuple's NULLs mean "not sent".
    for (std::size_t column = 0; column < layout.size(); ++column) {
      if (!layout[column].in_identity) before_[column] = Cell::unchanged();
    }
  }
  if (decoded.operation != Operation::remove) {
    if (tuple != 'N') reader.byte();
    decoded.after = read_tuple(reader, layout, after_);
    transcode(after_, after_buffers_, stop);
    const bool gives_only_keys = transaction_.is_marked && transaction_.note.empty();
    for (std::size_t column = 0; gives_only_keys && column < layout.size(); ++column) {
      if (!layout[column].in_identity) after_[column] = Cell::unchanged();
    }
  }
  for (const auto& [placement, its_layout, columns] : relation.destinations) {
    if (announced_[placement.table] != oid) announce(oid, placement, /*is_redefined=*/false, sink);
    sink.change(placement.table, its_layout,
                columns.empty() ? decoded : pick(decoded, columns, picked_));
  }
}

void PgoutputDecoder::truncate(MessageReader& reader, ChangeSink& sink, Stop stop) {
  const auto count = reader.integer<std::uint32_t>();
  reader.byte();
  struct Emptied {
    Router::Placement placement;
    std::vector<std::uint32_t> relations;
  };
  std::map<std::pair<std::size_t, std::uint32_t>, Emptied> by_table;
  for (std::uint32_t i = 0; i < count; ++i) {
    const auto oid = reader.integer<std::uint32_t>();
    for (const Destination& destination : routed(oid, sink, stop).destinations) {
      const Router::Placement& placement = destination.placement;
      by_table.try_emplace({placement.table, placement.root}, placement)
          .first->second.relations.push_back(oid);
    }
  }
  for (const auto& [key, emptied] : by_table) {
    const auto& [placement, relations] = emptied;
    const bool is_whole = router_.covers_table(placement.root, relations, stop);
    if (!is_whole && transaction_.is_marked) continue;
    for (const std::uint32_t oid : std::span(relations).first(is_whole ? 1 : relations.size())) {
      // The server describes a relation before each truncation of it.
      announce(oid, placement, /*is_redefined=*/true, sink);
      if (is_whole) {
        sink.truncate(placement.table);
      } else {
        sink.truncate_part(placement.table, fmt::format("the partition {} was truncated",
                                                        to_string(relations_.at(oid).name)));
      }
    }
  }
}

void PgoutputDecoder::logical_message(MessageReader& reader, ChangeSink& sink) {
  const bool transactional = (reader.byte() & 1) != 0;
  reader.integer<Lsn>();
  const std::string_view prefix = reader.string();
  const bool is_note = flags_marked_writes_ && prefix == note_prefix;
  if ((prefix != watermark_prefix_ && !is_note) || !transactional) return;
  if (!in_transaction_) throw_malformed("A marker came outside a transaction.");
  const std::string_view content = reader.bytes(reader.integer<std::uint32_t>());
  if (!is_note) {
    ++watermarks_;
    return sink.watermark(content);
  }
  transaction_.note = content;
  sink.begin(transaction_);
}

}  // namespace rowtide::postgres
