#include "connectors/singlestore/source/source.h"

#include <string>
#include <vector>

#include "connectors/singlestore/source/checks.h"
#include "connectors/singlestore/source/server.h"

namespace rowtide::singlestore {
namespace {

class SingleStoreSource final : public Source, public StatementRunner {
 public:
  explicit SingleStoreSource(const Endpoint& endpoint) : server_(endpoint) {}

  SourceTraits traits() const override {
    return {.default_schema = server_.endpoint().database,
            .takes_over = server_.settings().has("offsets")};
  }

  std::vector<Check> check_connection(Stop stop) override {
    const std::string name = "connects to SingleStore";
    try {
      server_.connect(stop);
      return {Check::passed(name)};
    } catch (const Error& error) {
      return {Check::failed(name, explained(error))};
    }
  }

  DatabaseIdentity identify(Stop stop) override { return server_.identify(stop); }

  std::vector<Check> check(const SourceNeeds& needs, Stop stop) override {
    return check_source(server_, needs, stop);
  }

  SourceCatalog& catalog() override { return *catalog_; }
  ChangeLog& log() override { return *log_; }
  TableReader& reader() override { return *reader_; }
  StatementRunner* statements() override { return this; }

  // It gets a new connection, because the statement might change the session of a pooled one.
  void execute(const std::string& statement, Stop stop) override {
    server_.connect(stop)->run(statement, stop);
  }

 private:
  // The MySQL client's fixes are written for a target. This adapts them to a source.
  static Problem explained(const Error& error) {
    Problem problem = error.problem();
    if (problem.code == "mysql.wrong_server") problem.fix = "Point the URL at an aggregator.";
    if (problem.code == "mysql.no_database")
      problem.fix = "Correct the URL, or GRANT SELECT on it.";
    if (problem.code == "mysql.bad_setting" && !problem.cause.empty()) {
      problem.fix += " A source must also be SingleStore 8.7.16 or later.";
    }
    return problem;
  }

  Server server_;
  const std::unique_ptr<SourceCatalog> catalog_ = make_source_catalog(server_);
  const std::unique_ptr<ChangeLog> log_ = make_change_log(server_);
  const std::unique_ptr<TableReader> reader_ = make_table_reader(server_);
};

}  // namespace

std::unique_ptr<Source> make_source(const SourceOptions& options) {
  return std::make_unique<SingleStoreSource>(options.endpoint);
}

}  // namespace rowtide::singlestore
