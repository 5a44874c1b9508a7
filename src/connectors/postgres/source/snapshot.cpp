#include "connectors/postgres/source/snapshot.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>
#include <optional>
#include <set>
#include <utility>

#include "connectors/postgres/bytes.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/database_identity.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/source/brief_reads.h"
#include "connectors/postgres/source/chunk_reader.h"
#include "connectors/postgres/text_array.h"
#include "sdk/sql/statements.h"

namespace rowtide::postgres {
namespace {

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
    std::unique_lock lock(mutex_);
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
      const Result found = run_unless_in_the_way(
          connection,
          fmt::format("SELECT {0} FROM {1} WHERE num_nulls({0}) = 0 AND {2} AND {3} GROUP BY {0} "
                      "HAVING count(*) > 1 LIMIT {4}",
                      sql::key_names(dialect(), table), quote(table.name),
                      within_wanted_parts(selection), sending_own_bytes(connection), most),
          context_.catalog, stop);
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
        read_briefly(context_.endpoint, context_.pool, find, stop);
        return keys;
      } catch (const ReadCutShort&) {
        sleep_for(std::chrono::seconds(1), stop);
      }
    }
  }

  Moment moment() const override { return moment_; }

 private:
  std::string begin() const {
    return fmt::format("BEGIN; {}; {}", transaction_in(exported_), brief_read_settings);
  }

  // With `only`, it also leaves out the leaves that have no pages.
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
    read_briefly(context_.endpoint, context_.pool, measure, stop);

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

  std::mutex mutex_;
  std::map<std::pair<TableName, std::size_t>, Stride> strides_;  // By table and width.
};

}  // namespace

std::unique_ptr<Snapshot> start_snapshot(const ReadContext& context, Consistency consistency,
                                         Stop stop) {
  return std::make_unique<PageSnapshot>(context, consistency, stop);
}

}  // namespace rowtide::postgres
