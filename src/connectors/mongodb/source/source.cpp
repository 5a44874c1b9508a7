#include "connectors/mongodb/source/source.h"

#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <set>
#include <vector>

#include "connectors/mongodb/errors.h"
#include "connectors/mongodb/source/catalog.h"
#include "connectors/mongodb/source/deployment.h"
#include "connectors/mongodb/source/document_source.h"
#include "connectors/mongodb/source/snapshot.h"
#include "connectors/mongodb/source/stream.h"
#include "connectors/mongodb/source/watch.h"
#include "sdk/source.h"

namespace rowtide::mongodb {
namespace {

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
  } catch (const Refusal& refusal) {
    Problem problem = refusal.problem();
    if (refusal.code() == unauthorized) {
      problem.fix =
          "Give the user the role `read` on the collections' database, or `readAnyDatabase` if "
          "they are in several.";
    }
    return problem;
  }
}

class MongoSource final : public Source {
 public:
  explicit MongoSource(const SourceOptions& options)
      : deployment_(options.endpoint), log_(make_change_log(deployment_, options)) {}

  SourceTraits traits() const override {
    return {.default_schema = deployment_.endpoint().database, .has_one_log = true};
  }

  std::vector<Check> check_connection(Stop stop) override {
    return {check_finding("connects to a primary",
                          [&] { return secondary_problem(deployment_.database().server(stop)); })};
  }

  DatabaseIdentity identify(Stop stop) override { return deployment_.database().identify(stop); }

  std::vector<Check> check(const SourceNeeds& needs, Stop stop) override {
    std::set<TableName> tables;
    for (const Selection& selection : needs.selections) tables.insert(selection.table);
    std::vector<Check> checks;
    for (const TableName& table : tables) {
      checks.push_back(check_finding(to_string(table) + " is a plain collection", [&] {
        return source_kind_problem(table, catalog_.kind_of(table, stop));
      }));
    }
    if (!needs.follows_changes) return checks;
    checks.push_back(check_finding("it is a replica set or a sharded cluster", [&] {
      return standalone_problem(deployment_.database().server(stop));
    }));
    if (checks.back().outcome == Check::Outcome::passed) {
      checks.push_back(check_finding("may watch for changes", [&] {
        return watch_problem(deployment_, {tables.begin(), tables.end()}, stop);
      }));
    }
    return checks;
  }

  SourceCatalog& catalog() override { return catalog_; }
  ChangeLog& log() override { return *log_; }
  TableReader& reader() override { return *reader_; }
  DocumentSource* documents() override { return documents_.get(); }

 private:
  Deployment deployment_;
  Catalog catalog_{deployment_};
  const std::unique_ptr<ChangeLog> log_;
  const std::unique_ptr<TableReader> reader_ = make_table_reader(deployment_, catalog_);
  const std::unique_ptr<DocumentSource> documents_ = make_document_source(deployment_);
};

}  // namespace

std::unique_ptr<Source> make_source(const SourceOptions& options) {
  return std::make_unique<MongoSource>(options);
}

}  // namespace rowtide::mongodb
