#include "connectors/postgres/target/table_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>

#include "connectors/postgres/checks.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/provider.h"
#include "connectors/postgres/target/destination.h"
#include "connectors/postgres/target/schema_objects.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

std::optional<Problem> name_problem(const TableMapping& mapping) {
  constexpr std::size_t longest_name = 63;
  constexpr auto system_columns =
      std::to_array<std::string_view>({"tableoid", "xmin", "cmin", "xmax", "cmax", "ctid"});
  const auto bad = [](const std::string& name, std::string_view cause) {
    return Problem{.code = "postgres.bad_name",
                   .summary = fmt::format("PostgreSQL cannot use the name {}.", name),
                   .cause = std::string(cause),
                   .fix = "Choose another with `to`, or with the column's `name`."};
  };
  std::vector<std::string> names{mapping.table.schema, mapping.table.name};
  for (const MappedColumn& column : mapping.columns) {
    if (std::ranges::count(system_columns, column.name) > 0) {
      return bad(column.name, "Every table has a system column of that name.");
    }
    names.push_back(column.name);
  }
  for (const std::string& name : names) {
    if (name.size() > longest_name) return bad(name, "It would cut the name to 63 bytes.");
  }
  return std::nullopt;
}

// Runs statements that change nothing, and returns the server's words if it refuses them.
std::optional<std::string> refusal_of(Connection& connection, const std::string& statements,
                                      Stop stop) {
  try {
    connection.run(statements, stop);
    return std::nullopt;
  } catch (const ServerError& error) {
    if (error.problem().retry == Retry::with_backoff) throw;
    return error.problem().cause;
  }
}

std::optional<Problem> new_table_problem(Connection& connection, const TableMapping& mapping,
                                         Stop stop) {
  const Result taken = connection.query(
      R"(SELECT FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
         WHERE n.nspname = $1::text AND c.relname = $2::text AND c.relkind NOT IN ('r', 'p'))",
      {mapping.table.schema, mapping.table.name}, stop);
  if (!taken.empty()) {
    return Problem{.code = "postgres.not_a_table",
                   .summary = fmt::format("{} is not a table.", to_string(mapping.table)),
                   .cause = "On the target, a view or another object has that name.",
                   .fix = "Choose another name with `to`."};
  }
  for (const std::size_t key : mapping.key) {
    const MappedColumn& column = mapping.columns[key];
    if (!column.type.holds.user_types.empty()) continue;  // It may not exist yet.
    const std::string sort = fmt::format("SELECT NULL::{} ORDER BY 1", column.type.name);
    if (const auto refusal = refusal_of(connection, sort, stop)) {
      return Problem{
          .code = "postgres.key_type",
          .summary = fmt::format("The column {} cannot be part of the primary key of {}.",
                                 column.name, to_string(mapping.table)),
          .cause = *refusal,
          .fix = "Give the column `type: text`, or choose another `key`."};
    }
  }
  return std::nullopt;
}

bool is_citext(const Type& type) {
  return std::ranges::any_of(type.user_types, [](const UserType& part) {
    return part.form == UserType::Form::extension && part.name.name == "citext";
  });
}

// `relation` is the table, if it exists.
std::optional<Problem> loose_key_problem(const TableMapping& mapping,
                                         const std::optional<Relation>& relation) {
  for (const std::size_t key : mapping.key) {
    const MappedColumn& column = mapping.columns[key];
    const Attribute* attribute = relation ? relation->attribute(column.name) : nullptr;
    const bool loose_collation = attribute != nullptr && attribute->loose_collation;
    if (!loose_collation && (!is_citext(column.type.holds) || is_citext(column.value_type)))
      continue;
    return Problem{.code = "postgres.key_not_distinct",
                   .summary = fmt::format("Different source keys could be one key in {}.",
                                          to_string(mapping.table)),
                   .cause = fmt::format("Its key column {} {}.", column.name,
                                        loose_collation ? "has a nondeterministic collation"
                                                        : "is citext, which ignores case"),
                   .fix = "Make the column text with a deterministic collation."};
  }
  return std::nullopt;
}

Check check_key_index(Strategy strategy, const TableMapping& mapping) {
  const std::string name = "the key has a unique index";
  if (strategy != Strategy::replace_alone) return Check::passed(name);
  const std::string columns = sql::quoted_key(dialect(), mapping);
  return Check::warning(
      name, {.code = "postgres.no_key_index",
             .summary = fmt::format("Writes to {} will be slow.", to_string(mapping.table)),
             .cause = "It has no immediate unique index on just the key, so Rowtide deletes and "
                      "inserts each row, with one writer at a time.",
             .fix = run_as("its owner", fmt::format("CREATE UNIQUE INDEX ON {} ({});",
                                                    quote(mapping.table), columns))});
}

Check check_triggers(Connection& connection, const Relation& relation, bool as_replica, Stop stop) {
  const std::string name = "no trigger changes rows";
  const std::vector<std::string> triggers =
      read_rewriting_triggers(connection, relation, as_replica, stop);
  if (triggers.empty()) return Check::passed(name);
  const auto disable = [&](const std::string& trigger) {
    return "DISABLE TRIGGER " + quote(trigger);
  };
  return Check::warning(
      name,
      {.code = "postgres.triggers",
       .summary = fmt::format("Triggers on {} can make its rows differ from the source's.",
                              to_string(relation.name)),
       .cause =
           fmt::format("These run before each row that Rowtide writes: {}.", sql::list(triggers)),
       .fix = "If one sets a column, such as the time of the last update, `skip` that column. " +
              run_as("its owner, to keep the source's values",
                     fmt::format("ALTER TABLE {} {};", quote(relation.name),
                                 sql::list(triggers, disable)))});
}

void check_foreign_keys(Connection& connection, const Relation& relation, TargetPlan& plan,
                        Stop stop) {
  const std::string role = quote(connection.user());
  const std::string grant = connection.major_version() >= 15
                                ? "GRANT SET ON PARAMETER session_replication_role TO " + role
                                : fmt::format("ALTER ROLE {} SUPERUSER", role);
  plan.grants.push_back(grant);
  plan.notes.push_back({"foreign_keys", "Foreign keys and triggers are off for Rowtide's writes."});
  std::optional<Problem> problem;
  if (const auto refusal = refusal_of(connection, act_as_replica, stop)) {
    problem = {
        .code = "postgres.foreign_keys",
        .summary = fmt::format("The foreign keys of {} would refuse or delete rows.",
                               to_string(relation.name)),
        .cause = "Tables are written independently, so Rowtide must switch them off: " + *refusal,
        .fix = "Drop them, or keep them so. " +
               Provider(connection, stop).run_as_administrator(grant + ';')};
  }
  plan.checks.push_back(check_that("foreign keys can be switched off", problem));
}

void check_existing(Connection& connection, const Relation& relation, const TableMapping& mapping,
                    TargetPlan& plan, std::vector<std::string>& lacking, Stop stop) {
  const std::string role = quote(connection.user());
  const auto need = [&](const std::string& right, bool has_it) {
    plan.grants.push_back(fmt::format("GRANT {} TO {}", right, role));
    if (!has_it) lacking.push_back(plan.grants.back());
  };
  need("USAGE ON SCHEMA " + quote(relation.name.schema), relation.rights.use_schema);
  need("SELECT, INSERT, UPDATE, DELETE ON " + quote(relation.name),
       relation.rights.select && relation.rights.write);
  if (!relation.rights.all_rows) {
    plan.checks.push_back(
        Check::failed("no row security applies", row_security_problem(connection, relation, stop)));
  }
  plan.checks.push_back(
      check_key_index(strategy_for(connection, relation, mapping, stop), mapping));
  const bool has_foreign_keys = read_foreign_keys(connection, relation, stop).any;
  if (has_foreign_keys) check_foreign_keys(connection, relation, plan, stop);
  plan.checks.push_back(check_triggers(connection, relation, has_foreign_keys, stop));
}

std::optional<Problem> rights_problem(const Connection& connection, const TableMapping& mapping,
                                      bool exists, std::span<const std::string> lacking) {
  if (lacking.empty()) return std::nullopt;
  return Problem{.code = "postgres.permission_denied",
                 .summary = fmt::format("Rowtide may not {} {} on the target.",
                                        exists ? "write to" : "create", to_string(mapping.table)),
                 .cause = fmt::format("The role {} lacks a right.", connection.user()),
                 .fix = run_as("a superuser or the owner", script(lacking))};
}

}  // namespace

// Values keep their form whatever the table's settings, so the fingerprint is empty.
TargetPlan plan_table(Connection& connection, const TableMapping& mapping, Stop stop) {
  TargetPlan plan{.checks = {check_that("names are valid", name_problem(mapping))}};
  if (plan.checks.front().outcome == Check::Outcome::failed) return plan;

  Creation creation = plan_creation(connection, mapping, stop);
  plan.ddl = terminated(creation.statements);
  plan.grants = creation.grants;
  const std::optional<Relation> relation = read_relation(connection, mapping.table, stop);
  if (relation) {
    check_existing(connection, *relation, mapping, plan, creation.lacking, stop);
  } else {
    plan.checks.push_back(
        check_that("the table can be created", new_table_problem(connection, mapping, stop)));
  }
  plan.checks.push_back(check_that("keys stay distinct", loose_key_problem(mapping, relation)));
  plan.checks.push_back(
      check_that("the role has the rights",
                 rights_problem(connection, mapping, relation.has_value(), creation.lacking)));
  plan.grants = terminated(plan.grants);
  return plan;
}

}  // namespace rowtide::postgres
