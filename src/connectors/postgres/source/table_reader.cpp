// Reading a table's present rows: by key for look-ups, and by ranges of pages for copies.

#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <map>
#include <optional>
#include <set>
#include <utility>
#include <vector>

#include "base/mutex.h"
#include "clients/pg/bytes.h"
#include "clients/pg/database_identity.h"
#include "clients/pg/text_array.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/source/bounded_reads.h"
#include "connectors/postgres/source/chunk_reader.h"
#include "connectors/postgres/source/context.h"
#include "connectors/postgres/source/generation.h"
#include "connectors/postgres/source/transactions.h"
#include "model/type_mismatch.h"
#include "sdk/batcher.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

// A look-up buffers at least this much, since a smaller buffer would only need more statements.
constexpr std::size_t least_buffer_bytes = std::size_t{1} << 20;

// A condition that leaves out the rows of Selection::omitted_parts.
std::string within_wanted_parts(const Selection& selection) {
  if (selection.omitted_parts.empty()) return "true";
  return fmt::format("tableoid NOT IN ({})", sql::list(selection.omitted_parts, literal));
}

sql::Table keyed_table(Connection& connection, const Selection& selection, Stop stop) {
  sql::Table table = selected_table(selection);
  std::vector<TypeRef> key_types;
  for (const std::size_t key : table.key) {
    key_types.push_back(from_tag(selection.columns[key].type_tag));
  }
  const TypeCatalog types(connection, key_types, stop);
  for (std::size_t i = 0; i < key_types.size(); ++i) {
    sql::Column& column = table.columns[table.key[i]];
    column = types.column(column.name, key_types[i]);
  }
  return table;
}

// Checks that the name still means the selected table. The lock keeps it so until the commit.
void begin_reading(Connection& connection, const Selection& selection, Stop stop) {
  const Result found = connection.run(
      fmt::format(
          "BEGIN READ ONLY; {}; LOCK ONLY {} IN ACCESS SHARE MODE; SELECT {}::regclass::oid",
          bounded_read_settings, quote(selection.table), literal(quote(selection.table))),
      stop);
  if (found.front().oid(0) == oid_in(selection.identity)) return;
  throw Error(
      {.code = "postgres.table_changed",
       .summary = fmt::format("Another table has taken the name {}.", to_string(selection.table)),
       .fix = "Rowtide reads the table's definition again.",
       .retry = Retry::with_backoff});
}

// A parameter must be UTF-8, so a key that is not (a type mismatch) is written as a literal.
std::string select_one(const sql::Table& table, Row key) {
  std::size_t part = 0;
  const auto matches = [&](std::size_t index) {
    const sql::Column& column = table.columns[index];
    return fmt::format("{} {} CAST({} AS {})", quote(column.name), column.equals,
                       value_literal(key[part++]), column.cast);
  };
  return fmt::format("SELECT {} FROM {} WHERE {}", sql::column_names(dialect(), table),
                     quote(table.name), sql::list(table.key, matches, " AND "));
}

void visit_by_key(Connection& connection, const Selection& selection, const Rows& keys,
                  const RowVisitor& visit, Stop stop) {
  const sql::Table table = keyed_table(connection, selection, stop);
  const std::string conditions =
      fmt::format(" AND {} AND {}", within_wanted_parts(selection), sending_raw_bytes(connection));
  const auto run = [&](const std::string& query, Row parameters) {
    begin_reading(connection, selection, stop);
    connection.visit_rows(query + conditions, parameters, visit, stop);
    connection.run("COMMIT", stop);
  };
  Rows ordinary(keys.width());
  for (const Row key : keys) {
    std::ranges::any_of(key, is_type_mismatch) ? run(select_one(table, key), {})
                                               : ordinary.append(key);
  }
  if (ordinary.empty()) return;
  stage(ordinary, [&](Row staged) { run(sql::select_by_key(dialect(), table), staged); });
}

// The rows' sizes are not known beforehand. An attempt that brings too much is thrown away, and the
// next asks for half as many keys as there was room for.
void read_by_key(const ReadContext& context, const Selection& selection, const Rows& keys,
                 BatchLimit limit, const RowSink& sink, Stop stop) {
  const std::size_t room = 2 * std::max(limit.bytes, least_buffer_bytes);
  std::size_t count = keys.size();
  for (std::size_t first = 0; first < keys.size();) {
    count = std::min(count, keys.size() - first);
    std::vector<Rows> batches;
    std::size_t rows = 0;
    std::size_t bytes = 0;
    const auto read = [&](Connection& connection) {
      require_database(connection, selection.database, stop);
      batches.clear();
      rows = bytes = 0;
      const RowSink keep = [&](Rows batch) { batches.push_back(std::move(batch)); };
      Batcher batcher(selection.columns.size(), limit, keep);
      const Clock::time_point deadline = Clock::now() + longest_read;
      const RowVisitor gather = [&](Row row) {
        if (count > 1 && rows > 0 && (bytes > room || (rows > 100 && Clock::now() > deadline)))
          throw ReadCutShort{};
        ++rows;
        for (const Cell cell : row) bytes += sizeof cell + cell.value().size();
        batcher.add(row);
      };
      visit_by_key(connection, selection, keys.slice(first, count),
                   context.transcoder.before(connection, gather, stop), stop);
      batcher.flush();
    };
    try {
      retry_on_lock_timeout(context, read, stop);
    } catch (const ReadCutShort&) {
      count = std::max<std::size_t>(1, std::min(count, rows) / 2);
      continue;
    }
    for (Rows& batch : batches) sink(std::move(batch));
    first += count;
    if (bytes < room / 4) count *= 2;
  }
}

// `bytes` includes the values that are stored outside the leaf's pages.
void split_leaf(Oid table, const Leaf& leaf, std::uint64_t pages, std::uint64_t bytes,
                std::vector<std::string>& chunks) {
  constexpr std::uint64_t chunk_bytes = std::uint64_t{16} << 20;
  constexpr std::uint64_t most_chunks = 10'000;
  const std::uint64_t count =
      std::max<std::uint64_t>(1, std::min({bytes / chunk_bytes, pages, most_chunks}));
  for (std::uint64_t i = 0; i < count; ++i) {
    const std::uint64_t end = i + 1 == count ? 0 : pages * (i + 1) / count;
    chunks.push_back(Chunk{leaf.oid, leaf.file, pages * i / count, end, table}.text());
  }
}

// Splits tables into ranges of pages, which needs no index. A shared snapshot keeps a connection of
// its own open, which locks no table.
class PageSnapshot final : public Snapshot {
 public:
  PageSnapshot(const ReadContext& context, Consistency consistency, Stop stop) : context_(context) {
    if (consistency == Consistency::per_chunk) return;
    exporter_.emplace(context.endpoint, Connection::Mode::sql, stop);
    exporter_->run(begin_consistent_read, stop);
    const Result exported = exporter_->run(
        "SELECT pg_export_snapshot(), pg_current_snapshot(), "
        "coalesce(CASE WHEN NOT pg_is_in_recovery() THEN pg_current_wal_lsn() - '0/0' END, 0), "
        "pg_snapshot_xmax(pg_current_snapshot())",
        stop);
    exported_ = exported.front().text(0);
    moment_.visible = exported.front().text(1);
    append_integer(moment_.place, exported.front().number<std::uint64_t>(2));
    moment_.transaction.id = static_cast<std::uint32_t>(exported.front().number<std::uint64_t>(3));
  }

  std::vector<std::string> split(const TableName& table, Stop stop) override {
    std::vector<std::string> chunks = split_leaves(table, std::nullopt, stop);
    if (chunks.empty()) chunks.push_back(Chunk{}.text());
    return chunks;
  }

  std::vector<std::string> split_parts(const TableName& table, std::span<const std::string> parts,
                                       Stop stop) override {
    if (parts.empty()) return {};
    return split_leaves(table, std::set(parts.begin(), parts.end()), stop);
  }

  void read(const Selection& selection, const std::string& chunk, BatchLimit limit,
            const RowSink& sink, Stop stop) override {
    const Chunk range = Chunk::parse(chunk);
    const bool is_omitted =
        std::ranges::count(selection.omitted_parts, std::to_string(range.leaf)) > 0;
    if (range.leaf == 0 || is_omitted) return;
    Lock lock(mutex_);
    const Stride known = strides_[{selection.table, selection.columns.size()}];
    lock.unlock();
    const Stride found =
        read_chunk(context_, exported_, selection, range, limit, known, sink, stop);
    lock.lock();
    strides_[{selection.table, selection.columns.size()}] = found;
  }

  Rows duplicate_keys(const Selection& selection, std::size_t most, Stop stop) override {
    const sql::Table table = selected_table(selection);
    Rows keys(table.key.size());
    const RowVisitor keep = [&](Row key) { keys.append_copy(key); };
    const auto find = [&](Connection& connection) {
      require_database(connection, selection.database, stop);
      connection.run(begin(), stop);
      const Result found = run_unless_blocking(
          context_, connection,
          fmt::format("SELECT {0} FROM {1} WHERE num_nulls({0}) = 0 AND {2} AND {3} GROUP BY {0} "
                      "HAVING count(*) > 1 LIMIT {4}",
                      sql::key_names(dialect(), table), quote(table.name),
                      within_wanted_parts(selection), sending_raw_bytes(connection), most),
          stop);
      connection.run("COMMIT", stop);
      const RowVisitor transcode = context_.transcoder.before(connection, keep, stop);
      std::vector<Cell> key(keys.width());
      for (const Record row : found) {
        for (std::size_t part = 0; part < key.size(); ++part)
          key[part] = row.cell(static_cast<int>(part));
        transcode(key);
      }
    };
    while (true) {
      try {
        retry_on_lock_timeout(context_, find, stop);
        return keys;
      } catch (const ReadCutShort&) {
        sleep_for(std::chrono::seconds(1), stop);
      }
    }
  }

  Moment moment() const override { return moment_; }

 private:
  std::string begin() const {
    return fmt::format("BEGIN; {}; {}", transaction_in(exported_), bounded_read_settings);
  }

  // With `only`, splits just the leaves with those ids, and skips those that have no pages.
  std::vector<std::string> split_leaves(const TableName& table,
                                        const std::optional<std::set<std::string>>& only,
                                        Stop stop) {
    std::optional<Relation> relation;
    Result sizes;
    const auto measure = [&](Connection& connection) {
      connection.run(begin(), stop);
      relation = read_relation(connection, table, stop);
      if (!relation) throw Error(missing_table(table));
      std::erase_if(relation->leaves,
                    [&](const Leaf& leaf) { return only && !only->contains(oid_text(leaf)); });
      sizes = connection.query(
          R"(SELECT pg_relation_filenode(leaf), coalesce(pg_table_size(leaf), 0),
               coalesce(pg_relation_size(leaf), 0) / current_setting('block_size')::int8
             FROM unnest($1::text[]::oid[]) leaf)",
          {TextArray::of(relation->leaves, oid_text)}, stop);
      connection.run("COMMIT", stop);
    };
    retry_on_lock_timeout(context_, measure, stop);

    std::vector<std::string> chunks;
    Record size = sizes.begin();
    for (const Leaf& leaf : relation.value().leaves) {
      // A snapshot that is older than a rewrite can show the table as empty.
      if (exporter_ && size.text(0) != std::to_string(leaf.file)) {
        throw Error(rewritten(table, "Run the copy again."));
      }
      const auto pages = size.number<std::uint64_t>(2);
      if (pages > 0 || !only)
        split_leaf(relation->oid, leaf, pages, size.number<std::uint64_t>(1), chunks);
      ++size;
    }
    return chunks;
  }

  const ReadContext context_;
  std::optional<Connection> exporter_;  // Its open transaction keeps a shared snapshot alive.
  std::string exported_;
  Moment moment_;

  Mutex mutex_;
  // By table and number of columns.
  std::map<std::pair<TableName, std::size_t>, Stride> strides_ GUARDED_BY(mutex_);
};

class PostgresTableReader final : public TableReader {
 public:
  explicit PostgresTableReader(SourceContext& source) : source_(source) {}

  void wait_for_writers(const TableName& table, const WaitReporter& waiting, Stop stop) override {
    const std::vector<std::uint64_t> ids = writers_of(*source_.catalog.lease(stop), table, stop);
    await_transactions(source_.catalog, ids, waiting, stop);
  }

  void await_visible(std::span<const std::uint64_t> transactions, Stop stop) override {
    await_transactions(source_.lookups, transactions,
                       fail_after(source_.endpoint.settings.duration("query_timeout")), stop);
  }

  std::unique_ptr<Snapshot> open_snapshot(Consistency consistency, Stop stop) override {
    return std::make_unique<PageSnapshot>(reading_with(source_.copies), consistency, stop);
  }

  void lookup(const Selection& selection, const Rows& keys,
              std::span<const std::uint64_t> transactions, BatchLimit limit, const RowSink& sink,
              Stop stop) override {
    if (keys.empty()) return;
    await_visible(transactions, stop);
    read_by_key(reading_with(source_.lookups), selection, keys, limit, sink, stop);
  }

  std::optional<Rows> generate(const Selection& selection, const Rows& rows, Stop stop) override {
    const auto connection = source_.lookups.lease(stop);
    require_database(*connection, selection.database, stop);
    return generate_columns(*connection, selection, rows, stop);
  }

  std::function<bool(const Transaction&)> visible_at(const std::string& moment) const override {
    return visibility_in(moment);
  }

 private:
  ReadContext reading_with(ConnectionPool& pool) const {
    return {source_.endpoint, pool, source_.catalog, source_.transcoder};
  }

  SourceContext& source_;
};

}  // namespace

std::unique_ptr<TableReader> make_table_reader(SourceContext& source) {
  return std::make_unique<PostgresTableReader>(source);
}

}  // namespace rowtide::postgres
