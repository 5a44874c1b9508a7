#include "connectors/mongodb/source/checks.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>

#include "connectors/mongodb/source/watch.h"
#include "sdk/checks.h"

namespace rowtide::mongodb {
namespace {

Check check_finding(std::string name, const auto& find_problem) {
  try {
    return check_that(name, find_problem());
  } catch (const Error& error) {
    return Check::failed(std::move(name), error.problem());
  }
}

std::optional<Problem> secondary_problem(const Server& server) {
  if (server.is_writable) return std::nullopt;
  return Problem{.code = "mongodb.not_primary",
                 .summary = "This MongoDB server is not its replica set's primary.",
                 .fix = "Turn off `direct_connection`, or name the primary in the URL.",
                 .retry = Retry::with_backoff};
}

std::optional<Problem> standalone_problem(const Server& server) {
  if (!server.is_standalone) return std::nullopt;
  return Problem{.code = "mongodb.standalone",
                 .summary = "This MongoDB server is a standalone one, which has no change streams.",
                 .fix =
                     "Make it a replica set, for which one member is enough: restart mongod "
                     "with `--replSet rs0`, and run rs.initiate() once."};
}

std::optional<Problem> source_kind_problem(const TableName& table, const std::string& kind) {
  if (kind != "view" && kind != "timeseries") return std::nullopt;
  return Problem{.code = "mongodb.unsuitable_collection",
                 .summary = fmt::format("{} is a {}, which has no change stream and no key.",
                                        to_string(table), kind == "view" ? "view" : "time series"),
                 .fix = "Name a plain collection."};
}

std::optional<Problem> watch_problem(Deployment& deployment, const std::vector<TableName>& tables,
                                     Stop stop) {
  try {
    Watch watch(deployment.endpoint(), tables);
    watch.open({.time = deployment.now(stop)}, Watch::Detail::logged, stop);
    watch.close(stop);
    return std::nullopt;
  } catch (const Error& error) {
    Problem problem = error.problem();
    if (problem.code == "mongodb.permission_denied") {
      problem.fix =
          "Give the user the role `read` on the collections' database, or `readAnyDatabase` if "
          "they are in several.";
    }
    return problem;
  }
}

}  // namespace

std::vector<Check> check_source_connection(Deployment& deployment, Stop stop) {
  return {check_finding("connects to a primary",
                        [&] { return secondary_problem(deployment.database().server(stop)); })};
}

std::vector<Check> check_source(Deployment& deployment, Catalog& catalog, const SourceNeeds& needs,
                                Stop stop) {
  std::set<TableName> tables;
  for (const Selection& selection : needs.selections) tables.insert(selection.table);
  std::vector<Check> checks;
  for (const TableName& table : tables) {
    checks.push_back(check_finding(to_string(table) + " is a plain collection", [&] {
      return source_kind_problem(table, catalog.kind_of(table, stop));
    }));
  }
  if (!needs.follows_changes) return checks;
  checks.push_back(check_finding("it is a replica set or a sharded cluster", [&] {
    return standalone_problem(deployment.database().server(stop));
  }));
  if (checks.back().outcome == Check::Outcome::passed) {
    checks.push_back(check_that("may watch for changes",
                                watch_problem(deployment, {tables.begin(), tables.end()}, stop)));
  }
  return checks;
}

}  // namespace rowtide::mongodb
