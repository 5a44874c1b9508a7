#include "connectors/postgres/source/lookup.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>
#include <vector>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/database_identity.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/source/brief_reads.h"
#include "connectors/postgres/text_array.h"
#include "model/type_mismatch.h"
#include "sdk/batcher.h"
#include "sdk/sql/statements.h"

namespace rowtide::postgres {
namespace {

// Batches far smaller than this would only make for more statements.
constexpr std::size_t least_buffer_bytes = std::size_t{1} << 20;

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

// The lock keeps the name with its table until the transaction ends.
void begin_reading(Connection& connection, const Selection& selection, Stop stop) {
  const Result found = connection.run(
      fmt::format(
          "BEGIN READ ONLY; {}; LOCK ONLY {} IN ACCESS SHARE MODE; SELECT {}::regclass::oid",
          brief_read_settings, quote(selection.table), literal(quote(selection.table))),
      stop);
  if (found.front().oid(0) == oid_in(selection.identity)) return;
  throw Error(
      {.code = "postgres.table_changed",
       .summary = fmt::format("Another table has taken the name {}.", to_string(selection.table)),
       .fix = "Rowtide reads the table's definition again.",
       .retry = Retry::with_backoff});
}

// A parameter must be UTF-8, so a key with a stray goes in the statement itself.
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
      fmt::format(" AND {} AND {}", within_wanted_parts(selection), sending_own_bytes(connection));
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

}  // namespace

sql::Table selected_table(const Selection& selection) {
  sql::Table table{.name = selection.table, .key = selection.key};
  for (const Column& column : selection.columns) table.columns.push_back({.name = column.name});
  return table;
}

std::string within_wanted_parts(const Selection& selection) {
  if (selection.omitted_parts.empty()) return "true";
  return fmt::format("tableoid NOT IN ({})", sql::list(selection.omitted_parts, literal));
}

// Nothing is known of the rows' sizes beforehand, so a try that brings too much is thrown away, and
// the next asks for as many keys as it had room for.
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
      read_briefly(context.endpoint, context.pool, read, stop);
    } catch (const ReadCutShort&) {
      count = std::max<std::size_t>(1, std::min(count, rows) / 2);
      continue;
    }
    for (Rows& batch : batches) sink(std::move(batch));
    first += count;
    if (bytes < room / 4) count *= 2;
  }
}

}  // namespace rowtide::postgres
