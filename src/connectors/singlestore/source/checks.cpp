#include "connectors/singlestore/source/checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <utility>

#include "clients/mysql/grants.h"
#include "connectors/singlestore/source/catalog.h"
#include "connectors/singlestore/source/observe.h"
#include "connectors/singlestore/source/types.h"
#include "sdk/checks.h"
#include "sdk/sql/text.h"

namespace rowtide::singlestore {
namespace {

using mysql::ServerError;

Error bad_offsets(std::string summary, std::string fix) {
  return Error(
      {.code = "singlestore.bad_offsets", .summary = std::move(summary), .fix = std::move(fix)});
}

void require_grant(Connection& connection, const TableName& table, Stop stop) {
  try {
    connection.run(fmt::format("SELECT * FROM {} LIMIT 0", mysql::quote_table(table)), stop);
  } catch (const ServerError& error) {
    if (!error.is(error_number::table_denied)) throw;
    const mysql::Need need{{"SELECT"}, table};
    throw Error({.code = "mysql.permission_denied",
                 .summary = fmt::format("The user may not read {}.", to_string(table)),
                 .fix = fmt::format("Run {};", need.grant_to(connection.account()))});
  }
}

// Only running OBSERVE shows for certain that it works. From the tail to the tail, it has next to
// nothing to send.
void require_observable(Connection& connection, const TableSchema& table, Stop stop) {
  const std::string& database = table.name.schema;
  try {
    observe(
        connection, table, read_tail(connection, database, stop).offsets, Until::tail,
        [](const Record&) {}, stop);
  } catch (const ServerError& error) {
    if (error.problem().retry == Retry::with_backoff) throw;
    throw Error(not_observable(database, error.problem().cause));
  }
}

void require_logged_key(const Selection& selection, const TableSchema& table) {
  for (const std::size_t index : selection.key) {
    const Column& column = selection.columns[index];
    if (is_in_identity(table, column)) continue;
    throw Error(
        {.code = "singlestore.key_not_logged",
         .summary = fmt::format("The log does not give the column {} of the rows that are "
                                "deleted from {}, so it cannot be in the key.",
                                column.name, to_string(table.name)),
         .fix = fmt::format("Choose `key` from {}, or leave it out.", sql::list(table.key))});
  }
}

std::optional<Problem> changeable_key(Connection& connection, const Selection& selection,
                                      const TableSchema& table, Stop stop) {
  std::vector<std::string> columns = changeable_key_columns(connection, table, stop);
  std::erase_if(columns, [&](const std::string& name) {
    return std::ranges::none_of(selection.key,
                                [&](auto index) { return selection.columns[index].name == name; });
  });
  if (columns.empty()) return std::nullopt;
  return Problem{
      .code = "singlestore.changeable_key",
      .summary = fmt::format("An UPDATE of {} in {} may leave the row's old key on the target.",
                             sql::list(columns), to_string(table.name)),
      .cause = "That part of the key is outside the shard key, and OBSERVE gives no old values.",
      .fix =
          "If such updates happen, set `internal_id: true` on the source and "
          "`key: [internalId]` on the entity."};
}

// Runs the checks of each selected table, and gathers their results.
class SourceChecker {
 public:
  SourceChecker(Server& server, const SourceNeeds& needs, std::stop_token stop)
      : server_(server), needs_(needs), stop_(std::move(stop)) {}

  std::vector<Check> run() && {
    std::vector<TableName> names;
    for (const Selection& selection : needs_.selections) {
      if (std::ranges::count(names, selection.table) == 0) names.push_back(selection.table);
    }
    const std::vector<TableSchema> tables =
        describe_tables(server_, *server_.lease(stop_), names, stop_);
    for (const Selection& selection : needs_.selections) {
      const auto table = std::ranges::find(tables, selection.table, &TableSchema::name);
      if (table != tables.end()) check_table(selection, *table);
    }
    if (server_.settings().has("offsets") && needs_.follows_changes && !needs_.owns_log_reader &&
        !names.empty()) {
      check("`offsets` fits the table",
            [&](Connection& connection) { imported_place(server_, connection, names, stop_); });
    }
    return std::move(checks_);
  }

 private:
  void check_table(const Selection& selection, const TableSchema& table) {
    const bool is_readable = check("its tables can be read", [&](Connection& connection) {
      require_grant(connection, table.name, stop_);
    });
    if (!is_readable) return;
    const std::string& database = table.name.schema;
    const bool observes =
        needs_.follows_changes || std::ranges::any_of(selection.columns, is_internal_id);
    if (observes && std::ranges::count(databases_, database) == 0) {
      databases_.push_back(database);
      check(fmt::format("{} can be observed", database),
            [&](Connection& connection) { require_observable(connection, table, stop_); });
    }
    if (!needs_.follows_changes) return;
    check("the log gives each table's key",
          [&](Connection& /*connection*/) { require_logged_key(selection, table); });
    if (auto problem = changeable_key(*server_.lease(stop_), selection, table, stop_)) {
      checks_.push_back(Check::warning("keys do not change", std::move(*problem)));
    }
  }

  // Returns whether `work` passed. A check that passes is listed once, and not at all if it fails
  // for another table.
  bool check(const std::string& name, const std::function<void(Connection&)>& work) {
    std::optional<Problem> problem;
    try {
      work(*server_.lease(stop_));
    } catch (const Error& error) {
      problem = error.problem();
    }
    std::erase_if(checks_, [&](const Check& earlier) {
      return earlier.name == name && earlier.outcome == Check::Outcome::passed;
    });
    if (problem || std::ranges::count(checks_, name, &Check::name) == 0) {
      checks_.push_back(check_that(name, problem));
    }
    return !problem;
  }

  Server& server_;
  const SourceNeeds& needs_;
  std::stop_token stop_;
  std::vector<std::string> databases_;  // Those on which OBSERVE has been tried.
  std::vector<Check> checks_;
};

}  // namespace

std::vector<Check> check_source(Server& server, const SourceNeeds& needs, Stop stop) {
  return SourceChecker(server, needs, stop).run();
}

Place imported_place(Server& server, Connection& connection, std::span<const TableName> tables,
                     Stop stop) {
  if (tables.size() != 1) {
    throw bad_offsets(
        fmt::format("`offsets` is for one table, and the pipeline has {}.", tables.size()),
        "Start with that table alone. Others can be added after the first run.");
  }
  Offsets offsets = parse_offsets(server.settings().text("offsets"));
  Place place = read_tail(connection, tables.front().schema, stop);
  if (offsets.size() != place.offsets.size()) {
    throw bad_offsets(fmt::format("`offsets` has {} items, and the database {} has {} partitions.",
                                  offsets.size(), tables.front().schema, place.offsets.size()),
                      "Give one for each partition, in their order.");
  }
  if (!std::ranges::equal(offsets, place.offsets, std::less_equal())) {
    throw bad_offsets(fmt::format("`offsets` lies beyond the log of {}.", tables.front().schema),
                      "Check that they come from this database, and are in the partitions' order.");
  }
  place.offsets = std::move(offsets);
  return place;
}

}  // namespace rowtide::singlestore
