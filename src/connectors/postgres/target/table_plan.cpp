#include "connectors/postgres/target/table_plan.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <optional>
#include <set>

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
std::optional<Problem> loose_key_problem(const TableMapping& mapping, const Relation* relation) {
  for (const std::size_t key : mapping.key) {
    const MappedColumn& column = mapping.columns[key];
    const Attribute* attribute = relation != nullptr ? relation->attribute(column.name) : nullptr;
    const bool loose_collation = attribute != nullptr && attribute->loose_collation;
    if (!loose_collation && (!is_citext(column.type.holds) || is_citext(*column.value_type)))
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

Check check_triggers(const TableFacts& facts) {
  const std::string name = "no trigger changes rows";
  const Relation& relation = facts.relation;
  const char role = facts.foreign_keys.are_switched_off() ? 'R' : 'O';
  std::set<std::string> triggers;
  for (const TableFacts::Trigger& trigger : facts.rewriting_triggers) {
    if (trigger.enabled == 'A' || trigger.enabled == role) triggers.insert(trigger.name);
  }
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

std::string replica_grant(const Connection& connection) {
  const std::string role = quote(connection.user());
  return connection.major_version() >= 15
             ? "GRANT SET ON PARAMETER session_replication_role TO " + role
             : fmt::format("ALTER ROLE {} SUPERUSER", role);
}

std::string fix_by_grant(Connection& connection, Stop stop) {
  return Provider(connection, stop).run_as_administrator(replica_grant(connection) + ';');
}

void plan_switching_off(Connection& connection, const TableFacts& facts, TargetPlan& plan,
                        Stop stop) {
  plan.grants.push_back(replica_grant(connection));
  plan.notes.push_back({"foreign_keys", "Foreign keys and triggers are off for Rowtide's writes."});
  std::optional<Problem> problem;
  if (const std::optional<std::string>& refusal = facts.foreign_keys.refusal) {
    problem = {
        .code = "postgres.foreign_keys",
        .summary = fmt::format("The foreign keys of {} would refuse or delete rows.",
                               to_string(facts.relation.name)),
        .cause = "A table can fall behind the others, so Rowtide must switch them off: " + *refusal,
        .fix = "Drop them, set `atomicity: strict` on the target, or keep them so. " +
               fix_by_grant(connection, stop)};
  }
  plan.checks.push_back(check_that("foreign keys can be switched off", problem));
}

// Why no order of writes would satisfy the table's foreign keys. Empty if one does.
std::string_view obstacle_to_keeping(const TableFacts& facts, const TableMapping& mapping) {
  if (facts.foreign_keys.is_in_hard_cycle)
    return "They lead through other tables back to it, and none on the way is DEFERRABLE, so no "
           "table can be written first.";
  if (!facts.foreign_keys.incoming) return {};
  if (mapping.is_reloaded)
    return "Rows refer to it, and Rowtide must at times empty it, because the source's log does "
           "not name its rows by a key.";
  const Strategy strategy = strategy_for(facts, mapping);
  if (strategy == Strategy::replace || strategy == Strategy::replace_alone)
    return "Rows refer to it, and Rowtide must delete a row to change it, because a column outside "
           "its key is GENERATED ALWAYS AS IDENTITY.";
  return {};
}

void plan_keeping(Connection& connection, const TableFacts& facts, const TableMapping& mapping,
                  TargetPlan& plan, Stop stop) {
  const std::string name = "foreign keys can stay on";
  const std::string table = to_string(facts.relation.name);
  const auto fix = [&](std::string_view first) {
    return fmt::format("{}, or let Rowtide switch the keys off. {}", first,
                       fix_by_grant(connection, stop));
  };
  plan.references = facts.foreign_keys.references;
  plan.notes.push_back({"foreign_keys", "Foreign keys and triggers stay on for Rowtide's writes."});
  if (const std::string_view obstacle = obstacle_to_keeping(facts, mapping); !obstacle.empty()) {
    plan.checks.push_back(Check::failed(
        name, {.code = "postgres.foreign_keys",
               .summary = fmt::format("The foreign keys of {} cannot stay on.", table),
               .cause = std::string(obstacle),
               .fix = fix("Change that")}));
  } else if (facts.foreign_keys.is_in_cycle) {
    plan.checks.push_back(Check::warning(
        name,
        {.code = "postgres.foreign_key_cycle",
         .summary = fmt::format("A copy cannot bring rows of {} that are part of a cycle.", table),
         .cause = "Its foreign keys lead through other tables back to it. Changes to those commit "
                  "together, but each is copied by itself.",
         .fix = fix("Add the DEFERRABLE key after the copy")}));
  } else {
    plan.checks.push_back(Check::passed(name));
  }
}

void check_existing(Connection& connection, const TableFacts& facts, const TableMapping& mapping,
                    TargetPlan& plan, std::vector<std::string>& lacking, Stop stop) {
  const Relation& relation = facts.relation;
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
  if (!mapping.key.empty())
    plan.checks.push_back(check_key_index(strategy_for(facts, mapping), mapping));
  if (facts.foreign_keys.are_kept) plan_keeping(connection, facts, mapping, plan, stop);
  if (facts.foreign_keys.are_switched_off()) plan_switching_off(connection, facts, plan, stop);
  plan.checks.push_back(check_triggers(facts));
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
TargetPlan plan_table(Connection& connection, const TableMapping& mapping, const TableFacts* facts,
                      Stop stop) {
  TargetPlan plan{.checks = {check_that("names are valid", name_problem(mapping))}};
  if (plan.checks.front().outcome == Check::Outcome::failed) return plan;

  const bool exists = facts != nullptr;
  Creation creation = plan_creation(connection, mapping, exists, stop);
  plan.ddl = terminated(creation.statements);
  plan.grants = creation.grants;
  if (exists) {
    check_existing(connection, *facts, mapping, plan, creation.lacking, stop);
  } else {
    plan.checks.push_back(
        check_that("the table can be created", new_table_problem(connection, mapping, stop)));
  }
  plan.checks.push_back(check_that(
      "keys stay distinct", loose_key_problem(mapping, exists ? &facts->relation : nullptr)));
  plan.checks.push_back(check_that("the role has the rights",
                                   rights_problem(connection, mapping, exists, creation.lacking)));
  plan.grants = terminated(plan.grants);
  return plan;
}

}  // namespace rowtide::postgres
