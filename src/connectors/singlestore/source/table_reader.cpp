#include "connectors/singlestore/source/table_reader.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <functional>
#include <optional>
#include <span>
#include <utility>

#include "clients/sqlite/database.h"
#include "connectors/singlestore/source/catalog.h"
#include "connectors/singlestore/source/observe.h"
#include "connectors/singlestore/source/types.h"
#include "model/packing.h"
#include "sdk/batcher.h"
#include "sdk/sql/text.h"

namespace rowtide::singlestore {
namespace {

using mysql::quote;
using mysql::quote_table;
using RowVisitor = std::function<void(Row)>;
using RowTest = std::function<bool(Row)>;

constexpr std::int64_t rows_per_chunk = 250'000;
constexpr std::int64_t most_chunks = 1000;
constexpr std::size_t keys_per_query = 1000;

std::string listed(std::span<const Column> columns) {
  return sql::list(columns, [](const Column& column) { return quote(column.name); });
}

std::vector<Codec> codecs_of(std::span<const Column> columns) {
  std::vector<Codec> codecs;
  for (const Column& column : columns) codecs.emplace_back(column.type);
  return codecs;
}

std::vector<Column> key_columns_of(const Selection& selection) {
  std::vector<Column> columns;
  for (const std::size_t index : selection.key) columns.push_back(selection.columns[index]);
  return columns;
}

bool needs_replay(std::span<const Column> columns) {
  return std::ranges::any_of(columns, is_internal_id);
}

// `rest` is the part of the statement after the table's name.
void select_rows(Connection& connection, const TableName& table, std::span<const Column> columns,
                 std::string_view rest, const RowVisitor& visit, Stop stop) {
  const std::vector<Codec> codecs = codecs_of(columns);
  std::vector<std::string> scratch(columns.size());
  std::vector<Cell> cells(columns.size());
  const auto decode = [&](Row sent) {
    for (std::size_t i = 0; i < cells.size(); ++i) cells[i] = codecs[i].decode(sent[i], scratch[i]);
    visit(cells);
  };
  connection.visit(fmt::format("SELECT {} FROM {} {}", listed(columns), quote_table(table), rest),
                   decode, stop);
}

// A row replaces any with its id or its key, so the result does not depend on how OBSERVE shows a
// REPLACE or a change of key.
constexpr std::array replay_schema{
    "CREATE TABLE rows (id BLOB NOT NULL UNIQUE, key BLOB UNIQUE, cells BLOB NOT NULL)"};

// Visits a table's present rows with their internal ids, which no SELECT gives. It replays the
// server's snapshot and log into a temporary file, which keeps only the rows that are `wanted`.
void replay_table(Connection& connection, const TableSchema& table, const RowTest& wanted,
                  const RowVisitor& visit, Stop stop) {
  std::vector<std::size_t> key_columns;
  for (const std::string& name : table.key) {
    key_columns.push_back(static_cast<std::size_t>(table.column(name) - table.columns.data()));
  }

  sqlite::Database file("", {"replay", replay_schema});
  std::string key;
  const auto apply = [&](const Record& record) {
    if (record.kind != Record::Kind::change) return;
    key.clear();
    for (const std::size_t column : key_columns) pack_cell(key, record.row[column]);
    const sqlite::Blob id{record.internal_id};
    if (record.operation == Operation::remove || !wanted(record.row)) {
      file.run("DELETE FROM rows WHERE id = ? OR key = ?", id, sqlite::Blob{key});
    } else {
      file.run("REPLACE INTO rows VALUES (?, ?, ?)", id, sqlite::Blob{key},
               sqlite::Blob{packed(record.row)});
    }
  };
  const Offsets from_snapshot(read_tail(connection, table.name.schema, stop).offsets.size());
  file.transaction([&] { observe(connection, table, from_snapshot, Until::tail, apply, stop); });

  std::vector<Cell> cells(table.columns.size());
  for (sqlite::Query rows = file.query("SELECT cells FROM rows"); rows.next();) {
    throw_if_stopped(stop);
    Unpacker in(rows.bytes(0));
    for (Cell& cell : cells) cell = in.cell();
    visit(cells);
  }
}

// The same for the columns of `selection`.
void replay_rows(Server& server, Connection& connection, const Selection& selection,
                 const RowTest& wanted, const RowVisitor& visit, Stop stop) {
  const std::optional<TableSchema> table =
      describe_table(server, connection, selection.table, stop);
  if (!table) throw table_changed(selection.table);
  std::vector<std::size_t> places;
  for (const Column& column : selection.columns) {
    const Column* now = table->column(column.name);
    if (now == nullptr || now->type != column.type) throw table_changed(selection.table);
    places.push_back(static_cast<std::size_t>(now - table->columns.data()));
  }
  std::vector<Cell> cells(places.size());
  const auto selected = [&](Row whole) -> Row {
    for (std::size_t i = 0; i < cells.size(); ++i) {
      cells[i] = whole[places[i]];
      if (!cells[i].is_unchanged()) continue;
      throw Error({.code = "singlestore.computed_column",
                   .summary = fmt::format("OBSERVE leaves out the computed column {} of {}.",
                                          selection.columns[i].name, to_string(selection.table)),
                   .fix = "Skip the column, or give the table a primary key and go by that."});
    }
    return cells;
  };
  replay_table(
      connection, *table, [&](Row whole) { return wanted(selected(whole)); },
      [&](Row whole) { visit(selected(whole)); }, stop);
}

// WHERE (a, b) IN ((1, 'x'), (2, 'y'))
std::string where_among(std::span<const Column> columns, const Rows& keys) {
  const std::vector<Codec> codecs = codecs_of(columns);
  const auto tuple = [&](Row key) {
    std::string text;
    for (std::size_t i = 0; i < key.size(); ++i) {
      codecs[i].append_literal(text += i == 0 ? "" : ", ", key[i].value());
    }
    return key.size() == 1 ? text : '(' + text + ')';
  };
  std::string tuples;
  for (const Row key : keys) tuples.append(tuples.empty() ? "" : ", ").append(tuple(key));
  return fmt::format("WHERE ({}) IN ({})", listed(columns), tuples);
}

std::int64_t integer_in(Cell cell) {
  std::int64_t number = 0;
  std::from_chars(cell.value().begin(), cell.value().end(), number);
  return number;
}

// Splits a table by ranges of its key's first column. A chunk is a WHERE clause, or empty for the
// whole table.
class TableSnapshot final : public Snapshot {
 public:
  TableSnapshot(Server& server, std::uint32_t partitions)
      : server_(server), partitions_(partitions) {}

  Moment moment() const override { return {.transaction = {.partitions = partitions_}}; }

  std::vector<std::string> split(const TableName& name, Stop stop) override {
    const auto connection = server_.lease(stop);
    const std::optional<TableSchema> table = describe_table(server_, *connection, name, stop);
    if (!table) throw table_changed(name);
    const Column& first = *table->column(table->key.front());
    const bool is_counter = (first.type.kind == Kind::int32 || first.type.kind == Kind::int64) &&
                            first.type.native.contains("int");
    if (!is_counter || needs_replay(table->columns)) return {""};

    const std::string column = quote(first.name);
    const Rows extent = connection->query(
        fmt::format("SELECT COUNT(*), MIN({0}), MAX({0}) FROM {1}", column, quote_table(name)),
        stop);
    return ranges_of(column, integer_in(extent[0][1]), integer_in(extent[0][2]),
                     std::min(integer_in(extent[0][0]) / rows_per_chunk + 1, most_chunks));
  }

  void read(const Selection& selection, const std::string& chunk, BatchLimit limit,
            const RowSink& sink, Stop stop) override {
    const auto connection = server_.lease_for_rows(stop);
    Batcher batcher(selection.columns.size(), limit, sink);
    const auto keep = [&](Row row) { batcher.add(row); };
    if (needs_replay(selection.columns)) {
      replay_rows(
          server_, *connection, selection, [](Row) { return true; }, keep, stop);
    } else {
      select_rows(*connection, selection.table, selection.columns, chunk, keep, stop);
    }
    batcher.flush();
  }

  Rows duplicate_keys(const Selection& selection, std::size_t most, Stop stop) override {
    const std::vector<Column> key = key_columns_of(selection);
    Rows keys(key.size());
    select_rows(
        *server_.lease_for_rows(stop), selection.table, key,
        fmt::format("GROUP BY {} HAVING COUNT(*) > 1 LIMIT {}", listed(key), most),
        [&](Row row) { keys.append_copy(row); }, stop);
    return keys;
  }

 private:
  Server& server_;
  std::uint32_t partitions_;  // Of the URL's database.
};

// Each read sees the latest commits, whatever Consistency is asked for, because the server has no
// isolation above READ COMMITTED.
class SingleStoreTableReader final : public TableReader {
 public:
  explicit SingleStoreTableReader(Server& server) : server_(server) {}

  // A transaction enters the log when it commits, so the stream will deliver all that are open.
  void wait_for_writers(const TableName& /*table*/, const WaitReporter& /*waiting*/,
                        Stop /*stop*/) override {}

  std::unique_ptr<Snapshot> open_snapshot(Consistency /*consistency*/, Stop stop) override {
    const Rows found = server_.lease(stop)->query(
        "SELECT NUM_PARTITIONS FROM information_schema.DISTRIBUTED_DATABASES WHERE DATABASE_NAME "
        "= " +
            mysql::literal(server_.endpoint().database),
        stop);
    const auto partitions = static_cast<std::uint32_t>(found.empty() ? 1 : integer_in(found[0][0]));
    return std::make_unique<TableSnapshot>(server_, partitions);
  }

  void lookup(const Selection& selection, const Rows& keys,
              std::span<const std::uint64_t> /*transactions*/, BatchLimit limit,
              const RowSink& sink, Stop stop) override {
    const auto connection = server_.lease_for_rows(stop);
    // Keys are compared here too, because a collation treats some different keys as equal.
    absl::flat_hash_set<std::string> wanted;
    std::string packed_key;
    const RowTest is_wanted = [&](Row row) {
      packed_key.clear();
      for (const std::size_t column : selection.key) pack_cell(packed_key, row[column]);
      return wanted.contains(packed_key);
    };
    Batcher batcher(selection.columns.size(), limit, sink);
    const RowVisitor keep = [&](Row row) {
      if (is_wanted(row)) batcher.add(row);
    };

    const std::vector<Column> key = key_columns_of(selection);
    const bool replays = needs_replay(selection.columns);
    const bool scans = replays || !std::ranges::all_of(codecs_of(key), &Codec::has_exact_literals);
    const std::size_t at_once = scans ? keys.size() : keys_per_query;
    for (std::size_t first = 0; first < keys.size(); first += at_once) {
      const Rows some = keys.slice(first, std::min(at_once, keys.size() - first));
      wanted.clear();
      for (const Row one : some) wanted.insert(packed(one));
      if (replays) {
        replay_rows(server_, *connection, selection, is_wanted, keep, stop);
      } else {
        select_rows(*connection, selection.table, selection.columns,
                    scans ? "" : where_among(key, some), keep, stop);
      }
    }
    batcher.flush();
  }

 private:
  Server& server_;
};

}  // namespace

std::vector<std::string> ranges_of(const std::string& column, std::int64_t least,
                                   std::int64_t greatest, std::int64_t count) {
  // Unsigned, because the distance between two keys may not fit a signed number.
  auto bound = static_cast<std::uint64_t>(least);
  const std::uint64_t step =
      (static_cast<std::uint64_t>(greatest) - bound) / static_cast<std::uint64_t>(count);
  std::vector<std::string> ranges{""};
  for (std::int64_t made = 1; made < count && step > 0; ++made) {
    const auto next = static_cast<std::int64_t>(bound += step);
    ranges.back() += fmt::format("{} {} < {}", made == 1 ? "WHERE" : " AND", column, next);
    ranges.push_back(fmt::format("WHERE {} >= {}", column, next));
  }
  return ranges;
}

std::unique_ptr<TableReader> make_table_reader(Server& server) {
  return std::make_unique<SingleStoreTableReader>(server);
}

}  // namespace rowtide::singlestore
