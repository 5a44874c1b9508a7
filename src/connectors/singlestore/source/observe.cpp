#include "connectors/singlestore/source/observe.h"

#include <fmt/core.h>

#include <algorithm>
#include <span>
#include <utility>

#include "connectors/singlestore/source/record_reader.h"
#include "sdk/sql/text.h"

namespace rowtide::singlestore {
namespace {

std::string begin_clause(const Offsets& from) {
  if (std::ranges::all_of(from, &std::string::empty)) return {};
  const auto entry = [](const std::string& offset) {
    return offset.empty() ? "NULL" : '\'' + in_hex(offset) + '\'';
  };
  return fmt::format(" BEGIN AT ({})", sql::list(from, entry));
}

}  // namespace

Place read_tail(Connection& connection, const std::string& database, Stop stop) {
  const Rows rows =
      connection.query(fmt::format("SELECT DATABASE_ID, ORDINAL, `OFFSET` "
                                   "FROM information_schema.OBSERVE_DATABASE_OFFSETS "
                                   "WHERE DATABASE_NAME = {} AND OFFSET_TYPE = 'log_tail'",
                                   mysql::literal(database)),
                       stop);
  if (rows.empty()) throw Error(not_observable(database, "The server shows no offsets for it."));
  Place tail{.database_id = std::string(rows[0][0].value()), .offsets = Offsets(rows.size())};
  for (const Row row : rows) {
    if (const auto partition = partition_number(row[1], rows.size())) {
      tail.offsets[*partition] = row[2].value();
    }
  }
  if (std::ranges::any_of(tail.offsets, &std::string::empty)) {
    throw Error(
        {.code = "singlestore.partition_offline",
         .summary = fmt::format("Some partitions of {} show no offset.", database),
         .fix = "Rowtide tries again. If it keeps happening, see that every leaf is online.",
         .retry = Retry::with_backoff});
  }
  return tail;
}

void observe(Connection& connection, const TableSchema& table, const Offsets& from, Until until,
             const std::function<void(const Record&)>& visit, Stop stop) {
  RecordReader reader(table, from.size());
  const auto run = [&](const std::string& clauses) {
    connection.visit(
        fmt::format("OBSERVE * FROM {}{}", mysql::quote_table(table.name), clauses),
        [&](auto headings) { reader.match_columns(headings); },
        [&](Row sent) { visit(reader.read(sent)); }, stop);
  };
  const std::string begin = begin_clause(from);
  const std::string end = until == Until::tail ? " END AT TAIL" : "";
  try {
    run(end + begin);
  } catch (const mysql::ServerError& error) {
    // Revisions of the manual disagree on the order.
    if (!error.is(error_number::syntax) || begin.empty() || end.empty()) throw;
    run(begin + end);
  }
}

Error table_changed(const TableName& table) {
  return Error({.code = "singlestore.table_changed",
                .summary = fmt::format("{} was altered while it was being read.", to_string(table)),
                .fix = "Rowtide reads its columns again.",
                .retry = Retry::with_backoff});
}

Problem not_observable(const std::string& database, std::string cause) {
  return {.code = "singlestore.not_observable",
          .summary = fmt::format("The changes of the database {} cannot be observed.", database),
          .cause = std::move(cause),
          .fix = fmt::format("On SingleStore 8.7.16 or later, run:\n"
                             "SET GLOBAL enable_observe_queries = 1;\nSNAPSHOT DATABASE {};\n"
                             "After that the cluster cannot go back to an earlier version.",
                             mysql::quote(database))};
}

}  // namespace rowtide::singlestore
