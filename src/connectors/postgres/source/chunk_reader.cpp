#include "connectors/postgres/source/chunk_reader.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <utility>
#include <vector>

#include "clients/pg/database_identity.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/dialect.h"
#include "sdk/sql/statements.h"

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
  // SQL that is true while `relation` is the same table and the leaf has the same file.
  std::string guard;

  bool operator==(const Access&) const = default;
};

// Reads one chunk in batches. It first asks for a number of rows, each with its ctid, to learn how
// many pages hold a batch. Then it asks for ranges of pages, which spares the server a tenth of its
// work. A range that overfills the batch leaves no ctid to go on from, so it is read again by rows.
class ChunkReader {
 public:
  ChunkReader(const ReadContext& context, const std::string& snapshot, const Selection& selection,
              const Chunk& chunk, BatchLimit limit, Stride stride)
      : context_(context),
        snapshot_(snapshot),
        selection_(selection),
        chunk_(chunk),
        limit_(limit),
        stride_(stride.rows <= limit.rows ? stride : Stride{limit.rows}),
        last_row_(fmt::format("({},0)", chunk.first_page)) {}

  Stride run(const RowSink& sink, Stop stop) {
    while (!is_done_) {
      Rows batch(selection_.columns.size());
      const auto read = [&](Connection& connection) {
        require_database(connection, selection_.database, stop);
        if (!access_) access_ = find_access(connection, stop);
        is_done_ = !access_;
        if (access_) read_batch(connection, *access_, batch, stop);
      };
      retry_on_lock_timeout(context_, read, stop);
      if (!batch.empty()) sink(std::move(batch));
    }
    return stride_;
  }

 private:
  // Returns nothing if the leaf has left its table. The lane notices that and repairs the target.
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
                    bounded_read_settings, chunk_.leaf),
        stop);
    return Access{table, fmt::format("tableoid = {} AND {}", chunk_.leaf, bounds.front().text(0)),
                  guard(table, root)};
  }

  std::uint64_t page() const {
    return parse_number<std::uint64_t>(
        std::string_view(last_row_).substr(1, last_row_.find(',') - 1));
  }

  // The guard in the WHERE clause keeps out the rows of a replaced or rewritten table. It is
  // selected again afterwards, to tell that case from an empty range.
  std::string statements(const Connection& connection, const Access& access, bool by_pages,
                         std::uint64_t end_page) const {
    return fmt::format(
        "{0}; {1}; {2}; COPY (SELECT {3}{4} FROM {5} WHERE {6} AND {7} AND ctid > {8}{9}{10}) "
        "TO STDOUT (ENCODING {11}); SELECT {7}",
        transaction_in(snapshot_), bounded_read_settings, scan_in_page_order,
        sql::column_names(dialect(), selected_table(selection_)), by_pages ? "" : ", ctid",
        access.relation, access.condition, access.guard, literal(last_row_),
        end_page == 0 ? "" : fmt::format(" AND ctid < '({},0)'", end_page),
        by_pages ? "" : fmt::format(" LIMIT {}", stride_.rows),
        literal(connection.reported("server_encoding")));
  }

  // A last batch may be a little larger, rather than leave a small one after it.
  std::uint64_t end_of_stride() const {
    const std::uint64_t end = page() + stride_.pages;
    const bool is_near_end = chunk_.end_page != 0 && end + stride_.pages / 8 >= chunk_.end_page;
    return is_near_end ? chunk_.end_page : end;
  }

  void read_batch(Connection& connection, const Access& access, Rows& batch, Stop stop) {
    const Clock::time_point start = Clock::now();
    const std::uint64_t first_page = page();
    const bool by_pages = stride_.pages > 0 && !std::exchange(may_be_at_end_, false);
    const std::uint64_t end_page = by_pages ? end_of_stride() : chunk_.end_page;
    const std::size_t room = limit_.bytes + limit_.bytes / 2;
    std::size_t rows = 0;
    const RowVisitor gather = [&](Row row) {
      const bool is_late = ++rows % 64 == 0 && Clock::now() > start + longest_read;
      if (is_late || rows > limit_.rows || batch.bytes() > room) throw ReadCutShort{};
      batch.append_copy(row.first(batch.width()));
      if (!by_pages) last_row_ = row.back().value();
    };
    try {
      const Result guard =
          connection.copy_out(statements(connection, access, by_pages, end_page),
                              context_.transcoder.before(connection, gather, stop), stop);
      if (!guard.front().flag(0)) return access_.reset();
    } catch (const ReadCutShort&) {
      fit_stride_to(batch, /*pages=*/0, Clock::now() - start);
      if (by_pages) batch = Rows(batch.width());
      return;
    } catch (const ServerError& error) {
      if (!error.is(sqlstate::undefined_table)) throw;
      return access_.reset();
    }
    if (by_pages) {
      last_row_ = fmt::format("({},0)", end_page);
      is_done_ = end_page == chunk_.end_page;
      may_be_at_end_ = 2 * rows < stride_.rows;
    } else {
      is_done_ = rows < stride_.rows;
    }
    if (!is_done_ && !may_be_at_end_)
      fit_stride_to(batch, page() - first_page, Clock::now() - start);
  }

  void fit_stride_to(const Rows& batch, std::uint64_t pages, Clock::duration taken) {
    constexpr double fewest_pages = 16;
    const auto rows = static_cast<double>(batch.size());
    const double growth =
        std::min({static_cast<double>(limit_.bytes) / static_cast<double>(batch.bytes()),
                  std::chrono::duration<double>(longest_read / 2) / taken,
                  0.8 * static_cast<double>(limit_.rows) / rows});
    const double next_pages = static_cast<double>(pages) * growth;
    const bool goes_by_pages = pages > 1 && next_pages >= fewest_pages;
    stride_ = {.rows = static_cast<std::size_t>(std::max(1.0, rows * growth)),
               .pages = goes_by_pages ? static_cast<std::uint64_t>(next_pages) : 0};
  }

  const ReadContext& context_;
  const std::string& snapshot_;
  const Selection& selection_;
  const Chunk& chunk_;
  const BatchLimit limit_;
  Stride stride_;
  std::string last_row_;  // The ctid up to which all rows have been read.
  // The next batch asks for rows, which alone can show that there are no more.
  bool may_be_at_end_ = false;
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

Stride read_chunk(const ReadContext& context, const std::string& snapshot,
                  const Selection& selection, const Chunk& chunk, BatchLimit limit, Stride stride,
                  const RowSink& sink, Stop stop) {
  return ChunkReader(context, snapshot, selection, chunk, limit, stride).run(sink, stop);
}

std::string transaction_in(const std::string& snapshot) {
  if (snapshot.empty()) return "SET TRANSACTION READ ONLY";
  return "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ READ ONLY; SET TRANSACTION SNAPSHOT " +
         literal(snapshot);
}

}  // namespace rowtide::postgres
