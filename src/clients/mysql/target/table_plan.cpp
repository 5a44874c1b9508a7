#include "clients/mysql/target/table_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "clients/mysql/target/column_checks.h"
#include "clients/mysql/target/ddl.h"
#include "clients/mysql/target/staging.h"
#include "sdk/checks.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

std::optional<Problem> storage_problem(const TableName& name, const CatalogTable& table) {
  constexpr auto cannot_roll_back = std::to_array<std::string_view>(
      {"MyISAM", "Aria", "MEMORY", "CSV", "ARCHIVE", "MRG_MyISAM", "MRG_MYISAM", "BLACKHOLE"});
  if (table.is_view) {
    return Problem{.code = "mysql.not_a_table",
                   .summary = fmt::format("{} is a view.", to_string(name)),
                   .fix = "Name a table with `to`."};
  }
  if (std::ranges::count(cannot_roll_back, table.storage) == 0) return std::nullopt;
  return Problem{.code = "mysql.not_transactional",
                 .summary = fmt::format("A write to {} could not be undone.", to_string(name)),
                 .cause = fmt::format("Its engine, {}, has no transactions.", table.storage),
                 .fix = fmt::format("Run: ALTER TABLE {} ENGINE=InnoDB;", quote_table(name))};
}

Check check_unique_key(const TableMapping& mapping, const CatalogTable& table,
                       const Traits& traits) {
  const std::string name = "the key has a unique index";
  const auto is_to_come = [&](std::size_t key) { return !table.column(mapping.columns[key].name); };
  if (strategy_for(table, mapping) != Strategy::replace_alone ||
      std::ranges::any_of(mapping.key, is_to_come)) {
    return Check::passed(name);
  }
  const std::string columns =
      sql::list(mapping.key, [&](std::size_t key) { return quote(mapping.columns[key].name); });
  return Check::warning(
      name, {.code = "mysql.no_key_index",
             .summary = fmt::format("{} has no unique key on {}, so writes will be slow.",
                                    to_string(mapping.table), columns),
             .cause = "Rowtide deletes and inserts each row, with one writer at a time.",
             .fix = traits.gains_unique_keys
                        ? fmt::format("Run: ALTER TABLE {} ADD UNIQUE ({});",
                                      quote_table(mapping.table), columns)
                        : "Make the table again with that primary key, or let Rowtide make it."});
}

std::string as_administrator(std::span<const std::string> statements) {
  return "As an administrator, run: " + sql::script(statements);
}

// The server takes a grant on a table that does not exist yet only along with CREATE.
std::string grant_statement(Need need, const std::string& account, const TargetPlan& plan) {
  const bool is_new = !plan.ddl.empty();
  if (is_new && std::ranges::count(need.privileges, "CREATE") == 0) {
    need.privileges.emplace_back("CREATE");
  }
  return need.grant_to(account);
}

void check_needed_grants(const Need& need, const Grants& grants, const std::string& account,
                         const TableName& table, TargetPlan& plan) {
  plan.grants.push_back(need.grant_to(account));
  const Need lacking = grants.lacking(need);
  std::optional<Problem> problem;
  if (!lacking.privileges.empty()) {
    const bool creates = std::ranges::count(need.privileges, "CREATE") > 0;
    problem = {.code = "mysql.permission_denied",
               .summary = fmt::format("Rowtide may not {} {}.", creates ? "create" : "write to",
                                      to_string(table)),
               .cause = fmt::format("{} lacks {}.", account, sql::list(lacking.privileges)),
               .fix = as_administrator(std::array{grant_statement(lacking, account, plan)})};
  }
  plan.checks.push_back(check_that("the user has the grants", problem));
}

void check_optional_grants(Connection& connection, const Grants& grants, const Staging& staging,
                           const TableMapping& mapping, TargetPlan& plan, Stop stop) {
  const std::string& account = connection.account();
  std::vector<std::string> effects;
  std::vector<std::string> cures;
  plan.grants.push_back(grant_statement({{"ALTER"}, mapping.table}, account, plan));
  if (staging.is_wanted()) {
    plan.grants.push_back(staging.need().grant_to(account));
    plan.notes.push_back({"staging_table", to_string(staging.name())});
    cures = staging.prerequisites(connection, grants, stop);
    if (!cures.empty()) {
      effects.push_back(
          fmt::format("With no use of the staging schema {}, rows that may exist go "
                      "by standard writes.",
                      staging.name().schema));
    }
  }
  if (connection.dialect().traits().truncates && mapping.scope.empty()) {
    const Need truncation{{"DROP"}, mapping.table};
    plan.grants.push_back(grant_statement(truncation, account, plan));
    if (!grants.cover(truncation)) {
      effects.emplace_back("Without DROP, the table is emptied by DELETE and not by TRUNCATE.");
      cures.push_back(plan.grants.back());
    }
  }
  if (cures.empty()) return;
  plan.checks.push_back(Check::warning(
      "the user has the grants for speed",
      {.code = "mysql.optional_grants",
       .summary = fmt::format("Writes to {} work, but could be faster.", to_string(mapping.table)),
       .cause = sql::list(effects, {}, " "),
       .fix = as_administrator(cures)}));
}

}  // namespace

std::vector<std::string> creation_statements(Connection& connection, const TableMapping& mapping,
                                             std::string_view comment, Stop stop) {
  std::vector<std::string> statements;
  if (!has_database(connection, mapping.table.schema, stop)) {
    statements.push_back(create_database(mapping.table.schema));
  }
  const Dialect& dialect = connection.dialect();
  statements.push_back(
      create_statement(mapping, columns_for(mapping, dialect.traits()), dialect, comment));
  return statements;
}

// Values keep their form whatever the table's settings, so the fingerprint is empty.
TargetPlan plan_table(Connection& connection, const Settings& target_settings,
                      const TableMapping& mapping, Stop stop) {
  const Traits& traits = connection.dialect().traits();
  if (std::optional<Problem> problem = name_problem(mapping, traits)) {
    return {.checks = {Check::failed("names are valid", std::move(*problem))}};
  }
  TargetPlan plan;
  Need need{{"SELECT", "INSERT", "UPDATE", "DELETE"}, mapping.table};
  std::optional<CatalogTable> table = read_table(connection, mapping.table, stop);
  const bool is_new = !table;
  if (is_new) {
    plan.checks = connection.dialect().check_new_table(mapping);
    plan.ddl = sql::terminated(creation_statements(connection, mapping, "", stop));
    need.privileges.emplace_back("CREATE");
    if (plan.ddl.size() > 1) need.on.name.clear();  // Its database is new too.
    table = {.columns = columns_for(mapping, traits)};
  } else {
    plan.checks = {check_that("the table can roll back", storage_problem(mapping.table, *table)),
                   check_unique_key(mapping, *table, traits)};
  }
  std::ranges::move(check_columns(mapping, *table, is_new, traits),
                    std::back_inserter(plan.checks));

  const Grants grants = Grants::of(connection, stop);
  check_needed_grants(need, grants, connection.account(), mapping.table, plan);
  check_optional_grants(connection, grants, Staging(target_settings, mapping.owner), mapping, plan,
                        stop);
  plan.grants = sql::terminated(plan.grants);
  return plan;
}

}  // namespace rowtide::mysql
