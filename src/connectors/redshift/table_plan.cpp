#include "connectors/redshift/table_plan.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "connectors/redshift/catalog.h"
#include "connectors/redshift/ddl.h"
#include "connectors/redshift/quoting.h"
#include "connectors/redshift/statements.h"
#include "sdk/checks.h"
#include "sdk/sql/text.h"

namespace rowtide::redshift {
namespace {

std::optional<Problem> name_problem(const TableMapping& mapping) {
  constexpr std::size_t most_columns = 1599;  // Staging takes one more.
  constexpr auto system_columns = std::to_array<std::string_view>(
      {"oid", "tableoid", "xmin", "cmin", "xmax", "cmax", "ctid", "insertxid", "deletexid"});
  const auto problem = [](std::string summary, std::string fix) {
    return Problem{
        .code = "redshift.bad_name", .summary = std::move(summary), .fix = std::move(fix)};
  };
  const auto is_valid = [](const std::string& name) {
    return name.size() <= 127 && std::ranges::none_of(name, absl::ascii_iscntrl);
  };
  const std::string table = to_string(mapping.table);
  if (!is_valid(mapping.table.schema) || !is_valid(mapping.table.name)) {
    return problem(fmt::format("Redshift cannot name a table {}.", table),
                   "Give it a printable name of at most 127 bytes with `to`.");
  }
  if (mapping.columns.size() > most_columns) {
    return problem(fmt::format("{} would have over {} columns.", table, most_columns),
                   "Skip some.");
  }
  for (const MappedColumn& column : mapping.columns) {
    if (is_valid(column.name) && std::ranges::count(system_columns, column.name) == 0) continue;
    return problem(fmt::format("Redshift cannot name a column of {} `{}`.", table, column.name),
                   "Give it a `name` that is printable, has at most 127 bytes, and is not a system "
                   "column's.");
  }
  return std::nullopt;
}

std::optional<Problem> layout_problem(const TableMapping& mapping) {
  const auto problem = [&](std::string_view fault, std::string fix) {
    return Problem{
        .code = "redshift.bad_table_setting",
        .summary = fmt::format("{} cannot be made: {}.", to_string(mapping.table), fault),
        .fix = std::move(fix)};
  };
  const std::string style = mapping.settings.text("dist_style");
  const std::string dist_key = mapping.settings.text("dist_key");
  if (style != "auto" && (style == "key") == dist_key.empty()) {
    return problem("dist_style and dist_key disagree", "Set dist_key only with dist_style: key.");
  }
  std::vector<std::string> names = mapping.settings.list("sort_key");
  std::ranges::transform(names, names.begin(), folded);
  if (std::set(names.begin(), names.end()).size() < names.size()) {
    return problem("sort_key names a column twice", "Name it once.");
  }
  if (!dist_key.empty()) names.push_back(folded(dist_key));
  for (const std::string& name : names) {
    const auto column = std::ranges::find(mapping.columns, name, &MappedColumn::name);
    if (column != mapping.columns.end() && column->type.name != "super") continue;
    return problem(fmt::format("it cannot be sorted or distributed by `{}`", name),
                   "In dist_key and sort_key, name target columns that are not SUPER.");
  }
  return std::nullopt;
}

std::optional<Problem> key_problem(Connection& connection, const TableMapping& mapping,
                                   const CatalogTable& table, Stop stop) {
  for (const std::size_t index : mapping.key) {
    const Field field(mapping.columns[index]);
    const auto problem = [&](std::string_view fault, std::string fix) {
      return Problem{.code = "redshift.bad_key",
                     .summary = fmt::format("Column `{}` of {} is part of the key, but {}.",
                                            field.name, to_string(mapping.table), fault),
                     .fix = std::move(fix),
                     .column = field.name};
    };
    if (field.type.kind == Kind::json) {
      return problem("it is SUPER", "Give it `type: varchar(65535)`, or choose another `key`.");
    }
    if (field.type.kind != Kind::text) continue;
    // Staging tables have the database's collation, and a join needs the same on both sides.
    const CatalogColumn* const column = table.column(field.name);
    if ((column != nullptr && column->collation == "case_insensitive") ||
        connection.select("db_collation()", stop) == "case_insensitive") {
      return problem("Redshift would compare it without regard to case",
                     "Use a database and a column whose collation is CASE_SENSITIVE.");
    }
  }
  return std::nullopt;
}

std::optional<Problem> view_problem(const TableName& name, const CatalogTable& table) {
  if (!table.is_view) return std::nullopt;
  return Problem{.code = "redshift.not_a_table",
                 .summary = fmt::format("{} is not a table.", to_string(name)),
                 .fix = "Name a table with `to`."};
}

Check check_primary_key(const TableMapping& mapping, const PrimaryKey& key) {
  const std::string name = "the table's primary key will hold";
  const auto is_declared = [&](std::size_t at) { return key.has(mapping.columns[at].name); };
  if (key.columns.empty() || std::ranges::all_of(mapping.key, is_declared)) {
    return Check::passed(name);
  }
  return Check::warning(
      name,
      {.code = "redshift.other_primary_key",
       .summary =
           fmt::format("The primary key of {} is not the entity's key.", to_string(mapping.table)),
       .cause = "Redshift trusts it unchecked, so rows that repeat it can make queries wrong.",
       .fix = fmt::format("Unless it is unique too, run: ALTER TABLE {} DROP CONSTRAINT {};",
                          quote_table(mapping.table), quote(key.name))});
}

// Warns of the mapping's keys that a table which exists does not have.
void check_table_keys(Connection& connection, const TableMapping& mapping,
                      std::vector<Check>& checks, Stop stop) {
  TableKeys wanted{.sort_key = mapping.settings.list("sort_key")};
  if (std::string column = mapping.settings.text("dist_key"); !column.empty()) {
    wanted.dist_key = {std::move(column)};
  }
  if (wanted.dist_key.empty() && wanted.sort_key.empty()) return;
  const TableKeys actual = read_table_keys(connection, mapping.table, stop);
  for (const auto& [setting, key] :
       {std::pair{"dist_key", &TableKeys::dist_key}, std::pair{"sort_key", &TableKeys::sort_key}}) {
    if ((wanted.*key).empty() || std::ranges::equal(wanted.*key, actual.*key, {}, folded)) continue;
    checks.push_back(Check::warning(
        "the table has the entity's layout",
        {.code = "redshift.other_layout",
         .summary = fmt::format("`{}` has no effect on {}, which exists.", setting,
                                to_string(mapping.table)),
         .cause = fmt::format("Rowtide sets that when it makes a table, and this one has {}.",
                              (actual.*key).empty() ? "none" : sql::list(actual.*key)),
         .fix = fmt::format("Alter the table yourself, remove `{}`, or name a new table with `to`.",
                            setting)}));
  }
}

// What a column's type does to its values, where mapping cannot know it.
std::optional<Problem> column_warning(const MappedColumn& column, const TableName& table,
                                      bool is_new) {
  const Field field(column);
  const auto warning = [&](std::string code, std::string_view effect, std::string fix) {
    return Problem{
        .code = std::move(code),
        .summary = fmt::format("Column `{}` of {} {}.", field.name, to_string(table), effect),
        .fix = std::move(fix),
        .column = field.name};
  };
  if (field.is_given_arrays) return std::nullopt;
  if (field.type.kind == Kind::json) {
    return warning("redshift.json_text", "is SUPER, which keeps neither spacing nor key order",
                   "To keep the text, give the column `type: varchar(65535)`.");
  }
  if (is_new && field.given == Kind::decimal && field.type.kind == Kind::text) {
    return warning("redshift.decimal_as_text", "holds its numbers as text, which loses no digit",
                   "To compute with it, give it a `type` such as numeric(38,10).");
  }
  return std::nullopt;
}

}  // namespace

std::vector<std::string> creation_statements(Connection& connection, const Settings& settings,
                                             const TableMapping& mapping, Stop stop) {
  std::vector<std::string> statements;
  for (const std::string& schema : std::set{staging_schema(settings), mapping.table.schema}) {
    if (!schema.empty() && !has_schema(connection, schema, stop)) {
      statements.push_back(create_schema(schema));
    }
  }
  if (find_table(connection, mapping.table, stop)) return statements;
  std::ranges::move(create_signed_table(mapping), std::back_inserter(statements));
  return statements;
}

// Values keep their form whatever the table's settings, so the fingerprint is empty.
TargetPlan plan_table(Connection& connection, const Settings& settings, const TableMapping& mapping,
                      Stop stop) {
  if (std::optional<Problem> problem = name_problem(mapping)) {
    return {.checks = {Check::failed("names are valid", std::move(*problem))}};
  }
  const std::optional<CatalogTable> table = read_table(connection, mapping.table, stop);
  TargetPlan plan{.ddl = sql::terminated(creation_statements(connection, settings, mapping, stop))};
  if (table) {
    plan.checks = {check_that("it is a table", view_problem(mapping.table, *table)),
                   check_primary_key(mapping, table->primary_key)};
    check_table_keys(connection, mapping, plan.checks, stop);
  } else {
    plan.checks = {check_that("the table settings are valid", layout_problem(mapping))};
  }
  plan.checks.push_back(check_that(
      "keys stay apart", key_problem(connection, mapping, table.value_or(CatalogTable{}), stop)));
  for (const MappedColumn& column : mapping.columns) {
    if (std::optional<Problem> warning = column_warning(column, mapping.table, !table)) {
      plan.checks.push_back(Check::warning("values keep their form", std::move(*warning)));
    }
  }

  const std::vector<Need> needs = needs_of(connection, settings, mapping.table, stop);
  for (const Need& need : needs) plan.grants.push_back(need.grant_to(connection.user()) + ';');
  plan.checks.push_back(check_that("the user has the grants", lacking(connection, needs, stop)));
  return plan;
}

std::string Need::grant_to(const std::string& user) const {
  return fmt::format("GRANT {} ON {} {} TO {}", sql::list(privileges), kind, quote_table(object),
                     quote(user));
}

Need temporary_tables(const Connection& connection) {
  return {{"TEMP"}, "DATABASE", {.name = connection.database()}};
}

std::vector<Need> needs_of(Connection& connection, const Settings& settings, const TableName& table,
                           Stop stop) {
  std::vector<Need> needs{temporary_tables(connection)};
  const auto make_tables_in = [&](const std::string& schema) {
    Need need{{"USAGE", "CREATE"}, "SCHEMA", {.name = schema}};
    if (!has_schema(connection, schema, stop)) {
      need = {{"CREATE"}, "DATABASE", {.name = connection.database()}};
    }
    if (std::ranges::count(needs, need) == 0) needs.push_back(std::move(need));
  };
  if (const std::string schema = staging_schema(settings); !schema.empty()) make_tables_in(schema);
  if (find_table(connection, table, stop)) {
    needs.push_back({{"USAGE"}, "SCHEMA", {.name = table.schema}});
    needs.push_back({{"SELECT", "INSERT", "DELETE"}, "TABLE", table});
  } else {
    make_tables_in(table.schema);
  }
  return needs;
}

std::optional<Problem> lacking(Connection& connection, std::span<const Need> needs, Stop stop) {
  std::vector<std::string> grants;
  bool sees_table = true;  // Without USAGE of its schema, asking about it is an error.
  for (Need need : needs) {
    const bool is_table = need.kind == "TABLE";
    const std::string object = literal(is_table ? quote_table(need.object) : need.object.name);
    std::erase_if(need.privileges, [&](const std::string& privilege) {
      return (sees_table || !is_table) &&
             connection.is_true(fmt::format("has_{}_privilege({}, '{}')", folded(need.kind), object,
                                            folded(privilege)),
                                stop);
    });
    sees_table = need.privileges.empty();
    if (!need.privileges.empty()) grants.push_back(need.grant_to(connection.user()));
  }
  if (grants.empty()) return std::nullopt;
  return Problem{.code = "redshift.permission_denied",
                 .summary = fmt::format("The Redshift user {} lacks a grant.", connection.user()),
                 .fix = "As an administrator, run: " + sql::script(grants)};
}

}  // namespace rowtide::redshift
