#include "connectors/cassandra/plan.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_join.h>
#include <fmt/core.h>

#include <algorithm>

#include "connectors/cassandra/statements.h"
#include "connectors/cassandra/types.h"
#include "sdk/checks.h"
#include "sdk/table_mapping.h"

namespace rowtide::cassandra {
namespace {

const cql::ColumnSchema* column_named(std::span<const cql::ColumnSchema> columns,
                                      const std::string& name) {
  const auto found = std::ranges::find(columns, name, &cql::ColumnSchema::name);
  return found == columns.end() ? nullptr : &*found;
}

bool is_mapped(const TableMapping& mapping, const std::string& name) {
  return std::ranges::count(mapping.columns, name, &MappedColumn::name) > 0;
}

std::optional<Problem> table_name_problem(const std::string& name) {
  constexpr std::size_t longest = 48;
  const auto is_allowed = [](char c) {
    return c == '_' || absl::ascii_isalnum(static_cast<unsigned char>(c));
  };
  if (name.size() <= longest && std::ranges::all_of(name, is_allowed)) return std::nullopt;
  return Problem{.code = "cassandra.bad_table_name",
                 .summary = fmt::format("Cassandra does not allow a table named {}.", name),
                 .cause = "A name has at most 48 characters, from a-z, A-Z, 0-9 and _.",
                 .fix = "Give the entity another name with `to`."};
}

std::optional<Problem> column_problem(const TableMapping& mapping, std::size_t index,
                                      const std::optional<cql::TableDefinition>& table) {
  const MappedColumn& column = mapping.columns[index];
  const cql::ColumnSchema* existing = table ? column_named(table->columns, column.name) : nullptr;
  const bool is_key = std::ranges::count(mapping.key, index) > 0;
  const std::optional<CqlType> type = parse_type(column.type.name);
  // For a table that exists, the mapping has already checked that its key loses nothing.
  if (!table && is_key && type && type->scalar == Scalar::timestamp &&
      column.value_type->scale.value_or(0) > 3) {
    return Problem{
        .code = "mapping.lossy_key",
        .summary = fmt::format("{}.{} is part of the key, and two rows could become one: a "
                               "timestamp keeps only milliseconds.",
                               to_string(mapping.source_table), column.name),
        .fix = "Give the column `type: text`, or choose another `key`.",
        .column = column.name};
  }

  std::string cause;
  if (!type) {
    cause = fmt::format("Rowtide does not write a {}.", column.type.name);
  } else if (is_key && (type->scalar == Scalar::duration || type->form == CqlType::Form::list)) {
    cause = fmt::format("A {} cannot be part of a primary key.", column.type.name);
  } else if (existing != nullptr &&
             existing->role == cql::ColumnSchema::Role::shared_by_partition) {
    cause = "It is static, so rows of one partition would overwrite each other's values.";
  } else {
    return std::nullopt;
  }
  return Problem{.code = "cassandra.unsupported_column",
                 .summary = fmt::format("The column {} of {} cannot be written.", column.name,
                                        to_string(mapping.table)),
                 .cause = cause,
                 .fix = "Skip the column, or give it another `name` or `type`.",
                 .column = column.name};
}

// Renames key columns in `table` as pending alterations will. A mapped key column that the table
// lacks can only be one that is about to be renamed.
void foresee_renames(const TableMapping& mapping, cql::TableDefinition& table) {
  for (const std::string& name : wanted_key(mapping).columns()) {
    if (column_named(table.columns, name) != nullptr) continue;
    const TargetType& type = std::ranges::find(mapping.columns, name, &MappedColumn::name)->type;
    const auto old = std::ranges::find_if(table.columns, [&](const cql::ColumnSchema& column) {
      return column.role <= cql::ColumnSchema::Role::clustering && column.type == type.name &&
             !is_mapped(mapping, column.name);
    });
    if (old != table.columns.end()) old->name = name;
  }
}

// Whether Rowtide made the table, and nobody has since changed its comment or its time to live, or
// added an index or a view.
bool is_replaceable(Database& database, const TableName& name, const cql::TableDefinition& table,
                    Stop stop) {
  return table.comment == own_table_comment(signature_in(table.comment)) &&
         table.seconds_to_live == 0 &&
         !database.cluster().catalog(stop).has_dependents(name.schema, name.name, stop);
}

// Checks that every partition of the keyspace has enough replicas for the consistency level. A node
// of the local datacenter counts if it answers, and other nodes are assumed to be up. Throws
// cql::Failure.
Check check_replicas(Database& database, const std::string& keyspace, Stop stop) {
  const std::string name = "enough replicas are alive";
  cql::Cluster& cluster = database.cluster();
  const auto ring = cluster.ring(keyspace, stop);
  std::vector<bool> alive;
  std::vector<std::string> failures;
  for (const cql::Node& node : ring->nodes()) {
    const std::optional<cql::Failure> failure = cluster.probe(node, stop);
    alive.push_back(!failure);
    if (failure) failures.emplace_back(failure->what());
  }
  const std::string datacenter = cluster.topology(stop)->datacenter;
  const auto shortfall = ring->shortfall(database.consistency(), datacenter, alive);
  if (!shortfall) return Check::passed(name);

  Problem problem{
      .code = "cassandra.too_few_replicas",
      .summary = fmt::format("{} needs {} live replicas{}, and some partitions of {} have {}.",
                             database.endpoint().settings.text("consistency"), shortfall->needed,
                             shortfall->datacenter.empty() ? "" : " in " + shortfall->datacenter,
                             keyspace, shortfall->alive),
      .cause = "The keyspace's replication does not match the cluster's nodes.",
      .fix =
          "Change it with ALTER KEYSPACE, add nodes, or choose another `consistency` or "
          "`datacenter`."};
  alive.assign(alive.size(), true);
  if (!ring->shortfall(database.consistency(), datacenter, alive)) {
    problem.cause = absl::StrJoin(failures, "; ");
    problem.fix =
        "Start those nodes, or lower `consistency`. If they are up but cannot be reached from "
        "here, set `discover_nodes: false`.";
    problem.retry = Retry::with_backoff;
  }
  return Check::failed(name, std::move(problem));
}

Check check_expiry(const TableName& name, const cql::TableDefinition& table) {
  const std::string checked = "its rows do not expire";
  if (table.seconds_to_live == 0) return Check::passed(checked);
  return Check::warning(
      checked,
      {.code = "cassandra.rows_expire",
       .summary = fmt::format("A row of {} expires {} seconds after its last change.",
                              to_string(name), table.seconds_to_live),
       .fix = fmt::format("To keep them, run: ALTER TABLE {} WITH default_time_to_live = 0;",
                          quote_table(name))});
}

Check check_permission(Database& database, const TableName& table, std::string name,
                       std::string probe, Stop stop) {
  try {
    database.cluster().connection(stop)->run(std::move(probe), {}, stop);
  } catch (const cql::Failure& failure) {
    if (failure.fault() == cql::Fault::unauthorized) {
      return Check::failed(std::move(name), problem_for(failure, database.endpoint(), table));
    }
    if (failure.fault() != cql::Fault::invalid) throw;
  }
  return Check::passed(std::move(name));
}

void plan_creation(TargetPlan& plan, Database& database, const TableMapping& mapping, Stop stop) {
  const TableName& name = mapping.table;
  plan.ddl.push_back(create_statement(mapping, wanted_key(mapping)) + ';');
  plan.notes.push_back({"primary_key", to_string(wanted_key(mapping))});
  plan.checks.push_back(
      check_permission(database, name, "may create the table", create_probe(name.schema), stop));
}

void plan_existing(TargetPlan& plan, Database& database, const TableMapping& mapping,
                   cql::TableDefinition table, Stop stop) {
  const TableName& name = mapping.table;
  const PrimaryKey present = key_of(table);
  plan.checks.push_back(
      check_permission(database, name, "may read the table", select_probe(name, present), stop));
  plan.checks.push_back(check_permission(database, name, "may write to the table",
                                         modify_probe(name, present), stop));

  foresee_renames(mapping, table);
  std::optional<Problem> needs_recreate = recreate_reason_of(mapping, table);
  if (needs_recreate && is_replaceable(database, name, table, stop)) {
    plan.needs_recreate = std::move(needs_recreate);
    plan.ddl.push_back(drop_statement(name) + ';');
    plan_creation(plan, database, mapping, stop);
    return;
  }
  plan.notes.push_back({"primary_key", to_string(key_of(table))});
  plan.checks.push_back(check_that("the table's key and types fit", std::move(needs_recreate)));
  plan.checks.push_back(check_expiry(name, table));
}

}  // namespace

std::optional<Problem> recreate_reason_of(const TableMapping& mapping,
                                          const cql::TableDefinition& table) {
  if (auto problem = key_mismatch(mapping, key_of(table))) return problem;
  for (const MappedColumn& column : mapping.columns) {
    const cql::ColumnSchema* existing = column_named(table.columns, column.name);
    const bool was_dropped = existing == nullptr;
    if (was_dropped) existing = column_named(table.dropped_columns, column.name);
    if (existing == nullptr || parse_type(existing->type) == parse_type(column.type.name)) continue;
    return Problem{
        .code = "cassandra.type_mismatch",
        .summary = fmt::format("The column {} of {} {} {}, and must become {}.", column.name,
                               to_string(mapping.table), was_dropped ? "was once" : "is",
                               existing->type, column.type.name),
        .cause = "Cassandra cannot change a column's type, even by dropping it.",
        .fix = fmt::format("Give the column another `name`, or keep it as it is with `type: {}`. "
                           "Or run {}; and Rowtide makes the table again.",
                           existing->type, drop_statement(mapping.table)),
        .column = column.name};
  }
  return std::nullopt;
}

TargetPlan plan_table(Database& database, const TableMapping& mapping, Stop stop) {
  const TableName& name = mapping.table;
  std::optional<cql::TableDefinition> table = database.schema_of(name, stop);
  TargetPlan plan;
  if (!table) {
    plan.checks.push_back(check_that("the table's name is valid", table_name_problem(name.name)));
  }
  if (name.schema != database.endpoint().database) {
    plan.checks.push_back(check_replicas(database, name.schema, stop));
  }
  for (std::size_t column = 0; column < mapping.columns.size(); ++column) {
    if (auto problem = column_problem(mapping, column, table)) {
      plan.checks.push_back(Check::failed("its columns can be written", *std::move(problem)));
    }
  }
  try {
    table ? plan_existing(plan, database, mapping, *std::move(table), stop)
          : plan_creation(plan, database, mapping, stop);
  } catch (const Error& error) {
    plan.checks.push_back(Check::failed("the key settings are valid", error.problem()));
  }

  if (const std::string& role = database.endpoint().user; !role.empty()) {
    // A role has every permission on a table that it made.
    plan.grants = plan.ddl.empty() ? std::vector{grant_statement("SELECT", name, role),
                                                 grant_statement("MODIFY", name, role)}
                                   : std::vector{grant_statement("CREATE", name, role)};
  }
  return plan;
}

TableLayout read_layout(Database& database, const TableMapping& mapping, Stop stop) {
  const cql::TableDefinition schema = database.existing_schema(mapping.table, stop);
  if (auto reason = recreate_reason_of(mapping, schema)) throw Error(*std::move(reason));
  return {mapping, key_of(schema)};
}

std::vector<Check> check_cluster(Database& database, Stop stop) {
  const std::string& keyspace = database.endpoint().database;
  std::string name = "the URL names a keyspace";
  if (keyspace.empty()) {
    return {Check::failed(name, {.code = "cassandra.no_keyspace",
                                 .summary = "The Cassandra URL names no keyspace.",
                                 .fix = "End the URL with it: cassandra://host/shop"})};
  }
  std::vector<Check> checks;
  try {
    name = "connects to the datacenter";
    database.cluster().topology(stop);
    checks.push_back(Check::passed(name));
    name = "the keyspace exists";
    database.cluster().ring(keyspace, stop);
    checks.push_back(Check::passed(name));
    checks.push_back(check_replicas(database, keyspace, stop));
  } catch (const cql::Failure& failure) {
    checks.push_back(Check::failed(name, problem_for(failure, database.endpoint(), {keyspace})));
  }
  return checks;
}

}  // namespace rowtide::cassandra
