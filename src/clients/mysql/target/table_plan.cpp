#include "clients/mysql/target/table_plan.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <map>

#include "clients/mysql/target/ddl.h"
#include "clients/mysql/target/staging.h"
#include "sdk/checks.h"
#include "sdk/sql/statements.h"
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
  const std::string columns = sql::quoted_key(quoting(), mapping);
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

// Whether two of these values can differ only in case, accents or trailing spaces.
bool has_near_twins(const Type& values) {
  return values.array || values.kind == Kind::text || values.kind == Kind::json ||
         values.kind == Kind::other;
}

bool keeps_apart(const CatalogColumn& column, const Type& values) {
  const std::string& collation = column.collation;
  if (column.type.form != ColumnType::Form::text || collation.empty() || !has_near_twins(values)) {
    return true;
  }
  const bool heeds_spaces = collation.contains("_nopad_") || collation.contains("_0900_");
  return collation.ends_with("_bin") && (heeds_spaces || values.padded);
}

Problem merged_keys(const TableMapping& mapping, std::size_t index, const CatalogColumn& column,
                    const Traits& traits) {
  const std::string exact = type_clause(columns_for(mapping, traits)[index]);
  return {.code = "mysql.key_not_distinct",
          .summary = fmt::format("Different source keys could be one key in {}.",
                                 to_string(mapping.table)),
          .cause = fmt::format("Its key column {} has the collation {}, which ignores case, "
                               "accents or trailing spaces.",
                               column.name, column.collation),
          .fix = traits.retypes_in_place
                     ? fmt::format("Run: ALTER TABLE {} MODIFY COLUMN {} {} NOT NULL;",
                                   quote_table(mapping.table), quote(column.name), exact)
                     : fmt::format("Make the table again with {} as {}, or let Rowtide make it.",
                                   column.name, exact)};
}

std::optional<Problem> key_problem(const TableMapping& mapping, const CatalogTable& table,
                                   const Traits& traits) {
  for (const std::size_t index : mapping.key) {
    const MappedColumn& mapped = mapping.columns[index];
    const CatalogColumn* column = table.column(mapped.name);
    if (column == nullptr) continue;  // An alteration will bring it.
    if (!keeps_apart(*column, *mapped.value_type)) {
      return merged_keys(mapping, index, *column, traits);
    }
    if (column->type.form == ColumnType::Form::bit || column->type.form == ColumnType::Form::json) {
      return Problem{.code = "mysql.key_type",
                     .summary = fmt::format("The column {} cannot be part of the key of {}.",
                                            column->name, to_string(mapping.table)),
                     .cause = fmt::format("Rowtide cannot find rows by a {}.", column->type.name),
                     .fix = "Give the column another type, or choose another `key`."};
    }
  }
  return std::nullopt;
}

// Whether a key column was cut to fit an index, which is a limit that mapping has not declared.
bool has_undeclared_limit(const MappedColumn& mapped, const ColumnType& type) {
  if (!type.holds.length || mapped.type.holds.length == type.holds.length) return false;
  const Type& values = *mapped.value_type;
  if (values.array || !values.length) return values.array || values.kind != Kind::uuid;
  const bool is_utf8_in_bytes = type.most_bytes && values.kind == Kind::text;
  return std::int64_t{*values.length} * (is_utf8_in_bytes ? 4 : 1) > *type.holds.length;
}

std::optional<Problem> column_warning(const MappedColumn& mapped, const ColumnType& type,
                                      bool is_key, bool is_new, const Traits& traits) {
  const Type& values = *mapped.value_type;
  if (is_key && has_undeclared_limit(mapped, type)) {
    return Problem{.code = "mysql.key_length",
                   .summary = fmt::format("is part of the key, so it is {}, and a row with a "
                                          "longer value is refused.",
                                          type.name),
                   .cause = "An index holds 3072 bytes.",
                   .fix = "If keys can be longer, hash them with a mask, or choose another `key`."};
  }
  if (values.array) return std::nullopt;
  if (type.form == ColumnType::Form::json && !traits.keeps_json_text) {
    return Problem{.code = "mysql.json_text",
                   .summary =
                       "is json, which keeps neither spacing nor the order of keys. A row is "
                       "refused if it repeats a key or has a number that the server may round.",
                   .fix = "To keep the text, give the column `type: longtext`."};
  }
  if (is_new && values.kind == Kind::decimal && type.form == ColumnType::Form::text) {
    return Problem{.code = "mysql.decimal_as_text",
                   .summary = "holds its numbers as text, which loses no digit.",
                   .cause = "A decimal holds at most 65 digits, 30 of them after the point.",
                   .fix = "To compute with it, give it a `type` such as decimal(38,10)."};
  }
  return std::nullopt;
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
    std::ranges::move(connection.dialect().check_layout(connection, mapping, table->storage, stop),
                      std::back_inserter(plan.checks));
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

std::optional<std::string> name_fault(const std::string& name, const Traits& traits) {
  const auto begins_character = [](unsigned char c) { return (c & 0xC0U) != 0x80U; };
  if (std::cmp_greater(std::ranges::count_if(name, begins_character), traits.longest_name)) {
    return fmt::format("A name has at most {} characters.", traits.longest_name);
  }
  if (name.ends_with(' ')) return "A name cannot end in a space.";
  if (std::ranges::any_of(name, [](unsigned char c) { return c >= 0xF0; })) {
    return "A name cannot hold a character beyond U+FFFF.";
  }
  return std::nullopt;
}

std::optional<Problem> name_problem(const TableMapping& mapping, const Traits& traits) {
  std::vector<std::string> names{mapping.table.schema, mapping.table.name};
  std::map<std::string, std::string> by_lower_case;
  for (const MappedColumn& column : mapping.columns) {
    names.push_back(column.name);
    const auto [twin, is_first] =
        by_lower_case.emplace(absl::AsciiStrToLower(column.name), column.name);
    if (is_first) continue;
    return Problem{.code = "mysql.names_differ_in_case",
                   .summary = fmt::format("The columns {} and {} of {} would be one.", twin->second,
                                          column.name, to_string(mapping.table)),
                   .cause = fmt::format("{} ignores the case of a column's name.", traits.title),
                   .fix = fmt::format("Rename one, as with `columns: {{{0}: {{name: {0}_2}}}}`.",
                                      column.name)};
  }
  for (const std::string& name : names) {
    if (std::optional<std::string> fault = name_fault(name, traits)) {
      return Problem{.code = "mysql.bad_name",
                     .summary = fmt::format("{} cannot use the name {}.", traits.title, name),
                     .cause = std::move(*fault),
                     .fix = "Give the entity another `to`, or the column another `name`."};
    }
  }
  return std::nullopt;
}

std::vector<Check> check_columns(const TableMapping& mapping, const CatalogTable& table,
                                 bool is_new, const Traits& traits) {
  std::vector checks{check_that("keys stay distinct", key_problem(mapping, table, traits))};
  for (std::size_t index = 0; index < mapping.columns.size(); ++index) {
    const MappedColumn& mapped = mapping.columns[index];
    const CatalogColumn* column = table.column(mapped.name);
    if (column == nullptr) continue;
    const bool is_key = std::ranges::count(mapping.key, index) > 0;
    std::optional<Problem> warning = column_warning(mapped, column->type, is_key, is_new, traits);
    if (!warning) continue;
    warning->summary = fmt::format("The column {} of {} {}", mapped.name, to_string(mapping.table),
                                   warning->summary);
    warning->column = mapped.name;
    checks.push_back(Check::warning("type of " + mapped.name, std::move(*warning)));
  }
  return checks;
}

}  // namespace rowtide::mysql
