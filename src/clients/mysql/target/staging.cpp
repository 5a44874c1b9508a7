#include "clients/mysql/target/staging.h"

#include <fmt/core.h>

#include "clients/mysql/target/ddl.h"
#include "sdk/sql/staging.h"

namespace rowtide::mysql {

Staging::Staging(const Settings& target_settings, const std::string& owner)
    : name_{target_settings.text("staging_schema"), "stage_" + sql::entity_digest(owner)},
      may_create_schema_(target_settings.flag("create_staging_schema")) {}

Need Staging::need() const {
  return {{"SELECT", "INSERT", "DELETE", "CREATE", "DROP"}, {.schema = name_.schema}};
}

std::vector<std::string> Staging::prerequisites(Connection& connection, const Grants& grants,
                                                Stop stop) const {
  std::vector<std::string> statements;
  if (!may_create_schema_ && !has_database(connection, name_.schema, stop)) {
    statements.push_back(create_database(name_.schema));
  }
  if (!grants.cover(need())) {
    statements.push_back(grants.lacking(need()).grant_to(connection.account()));
  }
  return statements;
}

std::string Staging::create_statement(const Destination& table, const Dialect& dialect) const {
  std::vector<CatalogColumn> columns;
  for (const Field& field : table.fields) {
    columns.push_back(field.column());
    // A TIMESTAMP that is not declared NULL may turn NULL into the present time.
    if (field.column().type.holds.kind == Kind::timestamptz) columns.back().type.name += " NULL";
    columns.back().nullable = true;
  }
  return mysql::create_statement({.table = name_}, columns, dialect, "");
}

std::string Staging::drop_statement() const { return "DROP TABLE IF EXISTS " + quote_table(name_); }

std::vector<std::string> Staging::release(Cluster& cluster, Stop stop) const {
  if (!is_wanted()) return {};
  Problem left{.code = "mysql.staging_left",
               .summary = fmt::format("The staging table {} may be left.", to_string(name_)),
               .cause = "The target cannot be reached.",
               .fix = fmt::format("Run this on the target: {};", drop_statement())};
  // Without this, each of a thousand entities would wait in turn for the same dead server.
  if (cluster.is_down()) throw Error(left);
  try {
    const Cluster::Lease connection = cluster.lease(stop);
    if (!has_table(*connection, name_, stop)) return {};
    connection->run(drop_statement(), stop);
    return {"staging table " + to_string(name_)};
  } catch (const Error& error) {
    left.cause = error.problem().summary + ' ' + error.problem().cause;
    throw Error(left);
  }
}

}  // namespace rowtide::mysql
