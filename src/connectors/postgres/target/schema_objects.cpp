#include "connectors/postgres/target/schema_objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <set>
#include <utility>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/target/alterations.h"
#include "connectors/postgres/target/fence.h"
#include "sdk/signature.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

// No row if the type is missing, and otherwise at least one.
Result read_type(Connection& connection, const TableName& name, Stop stop) {
  return connection.query(
      R"(SELECT pg_has_role(t.typowner, 'USAGE'), t.typtype = 'e', e.enumlabel
         FROM pg_type t JOIN pg_namespace n ON n.oid = t.typnamespace
           LEFT JOIN pg_enum e ON e.enumtypid = t.oid
         WHERE n.nspname = $1::text AND t.typname = $2::text ORDER BY e.enumsortorder)",
      {name.schema, name.name}, stop);
}

// Gathers a Creation, one object at a time.
class CreationPlanner {
 public:
  CreationPlanner(Connection& connection, Stop stop) : connection_(connection), stop_(stop) {}

  void need_type(const UserType& type) {
    if (type.form == UserType::Form::extension || !types_.insert(type.name).second) return;
    const Result found = read_type(connection_, type.name, stop_);
    if (found.empty()) return create_in(type.name.schema, create_type(type));
    if (type.form != UserType::Form::enumeration || !found.front().flag(1)) return;

    std::vector<std::string> present;
    for (const Record row : found) {
      if (row.cell(2).has_value()) present.push_back(row.text(2));
    }
    const std::vector<std::string> additions = add_labels(type, present);
    if (additions.empty()) return;
    creation_.statements.insert(creation_.statements.end(), additions.begin(), additions.end());
    need_right(fmt::format("ALTER TYPE {} OWNER TO {}", quote(type.name), role()),
               found.front().flag(0));
  }

  void create_in(const std::string& schema, std::string statement) {
    if (schemas_.insert(schema).second) need_schema(schema);
    creation_.statements.push_back(std::move(statement));
  }

  Creation finish() { return std::move(creation_); }

 private:
  std::string role() const { return quote(connection_.user()); }

  void need_right(std::string grant, bool has_it) {
    if (std::ranges::count(creation_.grants, grant) > 0) return;
    if (!has_it) creation_.lacking.push_back(grant);
    creation_.grants.push_back(std::move(grant));
  }

  void need_schema(const std::string& schema) {
    const Result result = connection_.query(
        R"(SELECT (SELECT has_schema_privilege(oid, 'USAGE') AND has_schema_privilege(oid, 'CREATE')
                   FROM pg_namespace WHERE nspname = $1::text),
             has_database_privilege(current_database(), 'CREATE'))",
        {schema}, stop_);
    const Record row = result.front();
    if (row.cell(0).has_value()) {
      need_right(fmt::format("GRANT USAGE, CREATE ON SCHEMA {} TO {}", quote(schema), role()),
                 row.flag(0));
      return;
    }
    creation_.statements.push_back("CREATE SCHEMA " + quote(schema));
    need_right(
        fmt::format("GRANT CREATE ON DATABASE {} TO {}", quote(connection_.database()), role()),
        row.flag(1));
  }

  Connection& connection_;
  std::stop_token stop_;
  Creation creation_;
  std::set<TableName> types_;
  std::set<std::string> schemas_;
};

// Usually there is nothing to do, and then this takes no lock and needs no right. Otherwise it
// plans again under a lock, because others may be making the same schema or type. It takes the
// entity's lock too, so that fencing ends it if its session outlives its connection.
void run_planned(Connection& connection, const TableMapping& mapping,
                 const std::function<std::vector<std::string>()>& plan, Stop stop) {
  if (plan().empty()) return;
  connection.run(fmt::format("BEGIN; {}; {}", lock_statement(mapping.owner, /*exclusive=*/false),
                             lock_statement("rowtide schema objects", /*exclusive=*/true)),
                 stop);
  for (const std::string& statement : plan()) {
    // Building a key's index takes as long as the table is large.
    statement.contains("ADD PRIMARY KEY") ? connection.run_patiently(
                                                statement, [] {}, stop)
                                          : connection.run(statement, stop);
  }
  connection.run("COMMIT", stop);
}

}  // namespace

bool type_exists(Connection& connection, const TableName& name, Stop stop) {
  return !read_type(connection, name, stop).empty();
}

// A domain's constraints are the source's to enforce.
std::string create_type(const UserType& type) {
  const std::string name = quote(type.name);
  switch (type.form) {
    case UserType::Form::enumeration:
      return fmt::format("CREATE TYPE {} AS ENUM ({})", name, sql::list(type.parts, literal));
    case UserType::Form::domain:
      return fmt::format("CREATE DOMAIN {} AS {}", name, sql::list(type.parts));
    case UserType::Form::composite:
      return fmt::format("CREATE TYPE {} AS ({})", name, sql::list(type.parts));
    case UserType::Form::range:
      return fmt::format("CREATE TYPE {} AS RANGE ({})", name, sql::list(type.parts));
    case UserType::Form::extension:
      break;
  }
  throw std::invalid_argument("Rowtide does not install extensions.");
}

std::vector<std::string> add_labels(const UserType& type, std::span<const std::string> present) {
  std::vector<std::string> statements;
  std::string place = present.empty() ? "" : " BEFORE " + literal(present.front());
  for (const std::string& label : type.parts) {
    if (std::ranges::count(present, label) == 0) {
      statements.push_back(
          fmt::format("ALTER TYPE {} ADD VALUE {}{}", quote(type.name), literal(label), place));
    }
    place = " AFTER " + literal(label);
  }
  return statements;
}

Creation plan_creation(Connection& connection, const TableMapping& mapping, Stop stop) {
  CreationPlanner planner(connection, stop);
  for (const MappedColumn& column : mapping.columns) {
    // A column that exists has the target's idea of its type, and the source's may have more
    // labels.
    const std::vector<UserType>& sources = column.value_type.user_types;
    for (const UserType& type : column.type.holds.user_types) {
      const auto source = std::ranges::find(sources, type.name, &UserType::name);
      planner.need_type(source == sources.end() ? type : *source);
    }
  }
  if (!read_relation(connection, mapping.table, stop)) {
    planner.create_in(mapping.table.schema, sql::create_table(dialect(), mapping));
    if (!mapping.signature.empty()) {
      planner.create_in(mapping.table.schema,
                        fmt::format("COMMENT ON TABLE {} IS {}", quote(mapping.table),
                                    literal(signed_comment(mapping.signature))));
    }
  }
  return planner.finish();
}

void create_missing(Connection& connection, const TableMapping& mapping, Stop stop) {
  run_planned(
      connection, mapping, [&] { return plan_creation(connection, mapping, stop).statements; },
      stop);
}

void alter_once(Connection& connection, const TableMapping& mapping, const Alteration& alteration,
                Stop stop) {
  const auto plan = [&]() -> std::vector<std::string> {
    const std::vector<std::string> needed =
        needed_statements(connection, mapping, alteration, stop);
    if (needed.empty()) return {};
    CreationPlanner planner(connection, stop);
    for (const UserType& type : alteration.type.holds.user_types) planner.need_type(type);
    std::vector<std::string> statements = planner.finish().statements;
    statements.insert(statements.end(), needed.begin(), needed.end());
    return statements;
  };
  try {
    run_planned(connection, mapping, plan, stop);
  } catch (const ServerError& error) {
    const bool blames_rows =
        error.is(sqlstate::not_null_violation) || error.is(sqlstate::unique_violation);
    if (alteration.action != Alteration::Action::rekey || !blames_rows) throw;
    throw Error(error.as_write_problem());
  }
}

}  // namespace rowtide::postgres
