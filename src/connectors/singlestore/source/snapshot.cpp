#include "connectors/singlestore/source/snapshot.h"

#include <absl/container/flat_hash_set.h>
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <optional>
#include <utility>

#include "connectors/singlestore/source/catalog.h"
#include "connectors/singlestore/source/observe.h"
#include "connectors/singlestore/source/replay.h"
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

// `rest` follows the table's name.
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

// A chunk is a condition: a range of the key's first column, or nothing for the whole table.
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

std::unique_ptr<Snapshot> make_snapshot(Server& server, Stop stop) {
  const Rows found = server.lease(stop)->query(
      "SELECT NUM_PARTITIONS FROM information_schema.DISTRIBUTED_DATABASES WHERE DATABASE_NAME = " +
          mysql::literal(server.endpoint().database),
      stop);
  const auto partitions = static_cast<std::uint32_t>(found.empty() ? 1 : integer_in(found[0][0]));
  return std::make_unique<TableSnapshot>(server, partitions);
}

void look_up_rows(Server& server, const Selection& selection, const Rows& keys, BatchLimit limit,
                  const RowSink& sink, Stop stop) {
  const auto connection = server.lease_for_rows(stop);
  // Keys are compared here too, because a collation takes some for equal that are not.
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
      replay_rows(server, *connection, selection, is_wanted, keep, stop);
    } else {
      select_rows(*connection, selection.table, selection.columns,
                  scans ? "" : where_among(key, some), keep, stop);
    }
  }
  batcher.flush();
}

}  // namespace rowtide::singlestore
