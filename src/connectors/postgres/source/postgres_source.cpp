#include "connectors/postgres/source/postgres_source.h"

#include <fmt/core.h>

#include <string>
#include <vector>

#include "clients/pg/database_identity.h"
#include "connectors/postgres/checks.h"
#include "connectors/postgres/source/context.h"
#include "connectors/postgres/source/preflight.h"

namespace rowtide::postgres {
namespace {

void check_source_encoding(const Connection& connection, std::vector<Check>& checks) {
  if (connection.reported("server_encoding") != "SQL_ASCII") return;
  checks.push_back(Check::warning(
      "the database has a known encoding",
      {.code = "postgres.encoding",
       .summary = "A row with text that is not valid UTF-8 will be refused.",
       .cause = "The source database's encoding is SQL_ASCII, so it accepts any bytes.",
       .fix = "Keep its text in UTF-8, or move it to a database with a real encoding."}));
}

std::vector<std::string> own_objects(const SourceNames& names, const std::string& database) {
  std::vector objects{"the replication slot " + names.slot};
  // With a slot of another name, with_own_publication() steps aside by itself.
  if (names.publication_is_users || names.slot != names.usual) return objects;
  for (const std::string& name : {names.publication, for_inserts(names).publication}) {
    objects.push_back(fmt::format("the publication {} of the database {}", name, database));
  }
  return objects;
}

class PostgresSource final : public Source, public StatementRunner {
 public:
  explicit PostgresSource(const SourceOptions& options)
      : context_{.endpoint = options.endpoint,
                 .names = names_for(options.endpoint.settings, options.pipeline),
                 .flags_marked_writes = options.flags_marked_writes} {}

  SourceTraits traits() const override {
    return {.default_schema = "public",
            .takes_over = context_.takes_over(),
            // A marked write that is left out may change a value that the next update does not log.
            .logs_all_changed_values = !context_.flags_marked_writes,
            .has_one_log = true,
            .describes_in_bulk = true,
            .own_objects = own_objects(context_.names, context_.endpoint.database)};
  }

  std::vector<Check> check_connection(Stop stop) override {
    return check_connecting(context_.endpoint, check_source_encoding, stop);
  }

  DatabaseIdentity identify(Stop stop) override {
    return identify_database(*context_.catalog.lease(stop), stop);
  }

  std::vector<Check> check(const SourceNeeds& needs, Stop stop) override {
    const auto connection = context_.catalog.lease(stop);
    return check_source(*connection, context_.endpoint,
                        with_own_publication(*connection, context_.names, stop), needs, stop);
  }

  SourceCatalog& catalog() override { return *catalog_; }
  ChangeLog& log() override { return *log_; }
  TableReader& reader() override { return *reader_; }
  StatementRunner* statements() override { return this; }

  // Users write their statements for their role's search path, and not for Rowtide's.
  void execute(const std::string& statement, Stop stop) override {
    const auto connection = context_.lookups.lease(stop);
    connection->run("BEGIN READ WRITE; SET LOCAL search_path TO DEFAULT", stop);
    connection->run(statement, stop);
    connection->run("COMMIT", stop);
  }

 private:
  SourceContext context_;
  const std::unique_ptr<SourceCatalog> catalog_ = make_source_catalog(context_);
  const std::unique_ptr<ChangeLog> log_ = make_change_log(context_);
  const std::unique_ptr<TableReader> reader_ = make_table_reader(context_);
};

}  // namespace

std::unique_ptr<Source> make_source(const SourceOptions& options) {
  return std::make_unique<PostgresSource>(options);
}

}  // namespace rowtide::postgres
