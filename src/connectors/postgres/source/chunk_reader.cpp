#include "connectors/postgres/source/chunk_reader.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "connector/sql/statements.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/source/brief_reads.h"

namespace rowtide::postgres {
namespace {

// Only a scan of a range of pages gives rows in the order of their ctid.
constexpr const char* scan_in_page_order =
    "SET LOCAL enable_tidscan = on; SET LOCAL enable_seqscan = off; "
    "SET LOCAL enable_indexscan = off; SET LOCAL enable_bitmapscan = off; "
    "SET LOCAL max_parallel_workers_per_gather = 0";

constexpr const char* access_query = R"(
  WITH RECURSIVE above(oid) AS (
    SELECT $2::text::oid
    UNION SELECT inhparent FROM above JOIN pg_inherits ON inhrelid = above.oid AND NOT inhdetachpending)
  SELECT coalesce(root::oid, 0), root IN (TABLE above), coalesce(pg_relation_filenode(leaf), 0),
    leaf::regclass,
    leaf = root OR (SELECT has_schema_privilege(relnamespace, 'USAGE')
                      AND has_table_privilege(oid, 'SELECT') AND NOT row_security_active(oid)
                    FROM pg_class WHERE oid = leaf)
  FROM to_regclass($1::text) root, CAST($2::text AS oid) leaf)";

// How this role can read a chunk's leaf.
struct Access {
  std::string relation;
  std::string condition;
  std::string guard;  // Holds while `relation` is the same table, and the leaf has the same file.

  bool operator==(const Access&) const = default;
};

class ChunkReader {
 public:
  ChunkReader(const ReadContext& context, const std::string& snapshot, const Selection& selection,
              const Chunk& chunk, BatchLimit limit, std::size_t batch_rows)
      : context_(context),
        snapshot_(snapshot),
        selection_(selection),
        chunk_(chunk),
        limit_(limit),
        batch_rows_(std::min(batch_rows, limit.rows)),
        last_row_(fmt::format("({},0)", chunk.first_page)) {}

  std::size_t run(const RowSink& sink, Stop stop) {
    while (!is_done_) {
      Rows batch(selection_.columns.size());
      const auto read = [&](Connection& connection) {
        if (!access_) access_ = find_access(connection, stop);
        is_done_ = !access_;
        if (access_) read_batch(connection, *access_, batch, stop);
      };
      read_briefly(context_.endpoint, context_.pool, read, stop);
      if (!batch.empty()) sink(std::move(batch));
    }
    return batch_rows_;
  }

 private:
  // Nothing if the leaf has left its table, which the lane mends by itself.
  std::optional<Access> find_access(Connection& connection, Stop stop) const {
    const std::string table = quote(selection_.table);
    const Result result =
        connection.query(access_query, {table, std::to_string(chunk_.leaf)}, stop);
    const Record row = result.front();
    const Oid root = row.oid(0);
    const bool is_same_table = root == oid_in(selection_.identity);
    if (is_same_table && !row.flag(1) && root == chunk_.table && snapshot_.empty())
      return std::nullopt;
    if (!is_same_table || !row.flag(1) || row.oid(2) != chunk_.file) {
      throw StaleChunks(rewritten(selection_.table, "Rowtide starts its copy again."));
    }
    const auto guard = [&](const std::string& name, Oid oid) {
      return fmt::format("{}::regclass = {} AND pg_relation_filenode({}) = {}", literal(name), oid,
                         chunk_.leaf, chunk_.file);
    };
    if (row.flag(4)) return Access{"ONLY " + row.text(3), "true", guard(row.text(3), chunk_.leaf)};

    // A role with rights on the parent alone must go through it. The partition's bounds then spare
    // the server a visit to its siblings.
    const Result bounds = connection.run(
        fmt::format("{}; SELECT coalesce(pg_get_partition_constraintdef({}), 'true')",
                    brief_read_settings, chunk_.leaf),
        stop);
    return Access{table, fmt::format("tableoid = {} AND {}", chunk_.leaf, bounds.front().text(0)),
                  guard(table, root)};
  }

  // The guard keeps wrong rows out, and its second test tells their absence from the chunk's end.
  std::string statements(const Connection& connection, const Access& access) const {
    const std::string end =
        chunk_.end_page == 0 ? "" : fmt::format(" AND ctid < '({},0)'", chunk_.end_page);
    return fmt::format(
        "{0}; {1}; {2}; COPY (SELECT {3}, ctid FROM {4} WHERE {5} AND {6} AND ctid > {7}{8} "
        "LIMIT {9}) TO STDOUT (ENCODING {10}); SELECT {6}",
        transaction_in(snapshot_), brief_read_settings, scan_in_page_order,
        sql::column_names(dialect(), selected_table(selection_)), access.relation, access.condition,
        access.guard, literal(last_row_), end, batch_rows_,
        literal(connection.reported("server_encoding")));
  }

  void read_batch(Connection& connection, const Access access, Rows& batch, Stop stop) {
    const Clock::time_point start = Clock::now();
    const std::size_t room = limit_.bytes + limit_.bytes / 2;
    std::size_t rows = 0;
    const RowVisitor gather = [&](Row row) {
      const bool is_late = ++rows % 64 == 0 && Clock::now() > start + longest_read;
      if (is_late || batch.bytes() > room) throw ReadCutShort{};
      batch.append_copy(row.first(batch.width()));
      last_row_ = row.back().value();
    };
    try {
      const Result guard =
          connection.copy_out(statements(connection, access),
                              context_.transcoder.before(connection, gather, stop), stop);
      is_done_ = guard.front().flag(0) && rows < batch_rows_;
      if (!guard.front().flag(0)) access_.reset();
    } catch (const ReadCutShort&) {
      is_done_ = false;
    } catch (const ServerError& error) {
      if (!error.is(sqlstate::undefined_table)) throw;
      access_.reset();
    }
    if (!is_done_ && !batch.empty()) fit_next_batch_to(batch, Clock::now() - start);
  }

  void fit_next_batch_to(const Rows& batch, Clock::duration taken) {
    const double by_size = static_cast<double>(limit_.bytes) / static_cast<double>(batch.bytes());
    const double by_time = std::chrono::duration<double>(longest_read / 2) / taken;
    const double rows = static_cast<double>(batch.size()) * std::min(by_size, by_time);
    batch_rows_ = static_cast<std::size_t>(std::clamp(rows, 1.0, static_cast<double>(limit_.rows)));
  }

  const ReadContext& context_;
  const std::string& snapshot_;
  const Selection& selection_;
  const Chunk& chunk_;
  const BatchLimit limit_;
  std::size_t batch_rows_;
  std::string last_row_;  // Its ctid.
  std::optional<Access> access_;
  bool is_done_ = false;
};

}  // namespace

Chunk Chunk::parse(const std::string& text) {
  std::vector<std::string> fields = absl::StrSplit(text, ':');
  fields.resize(5, "0");
  return {parse_number<Oid>(fields[0]), parse_number<Oid>(fields[1]),
          parse_number<std::uint64_t>(fields[2]), parse_number<std::uint64_t>(fields[3]),
          parse_number<Oid>(fields[4])};
}

std::string Chunk::text() const {
  return fmt::format("{}:{}:{}:{}:{}", leaf, file, first_page, end_page, table);
}

Problem rewritten(const TableName& table, std::string fix) {
  return {.code = "postgres.table_rewritten",
          .summary = fmt::format("The rows of {} moved during its copy.", to_string(table)),
          .cause = "It was truncated, rewritten or replaced, or it lost a partition.",
          .fix = std::move(fix)};
}

std::size_t read_chunk(const ReadContext& context, const std::string& snapshot,
                       const Selection& selection, const Chunk& chunk, BatchLimit limit,
                       std::size_t batch_rows, const RowSink& sink, Stop stop) {
  return ChunkReader(context, snapshot, selection, chunk, limit, batch_rows).run(sink, stop);
}

std::string transaction_in(const std::string& snapshot) {
  if (snapshot.empty()) return "SET TRANSACTION READ ONLY";
  return "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT " +
         literal(snapshot);
}

}  // namespace rowtide::postgres
