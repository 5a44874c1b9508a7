#include "connectors/postgres/target/schema_objects.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <iterator>
#include <set>
#include <span>
#include <utility>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/target/destination.h"
#include "connectors/postgres/target/session.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"
#include "sdk/table_mapping.h"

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

// Runs the statements that `plan` gives. Usually there are none, and then no lock or right is
// needed. Otherwise it plans again under a lock, because others may be making the same schema or
// type. It takes the entity's lock too, so that fencing ends a server session that outlives its
// client.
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

using Action = Alteration::Action;

struct Field {
  std::string name;  // As SQL.
  std::string type;
};

std::vector<Field> fields_of(const UserType& composite) {
  std::vector<Field> fields;
  for (const std::string& part : composite.parts) {
    std::size_t end = 0;
    for (bool is_quoted = false; end < part.size() && (is_quoted || part[end] != ' '); ++end) {
      is_quoted ^= part[end] == '"';
    }
    fields.push_back({part.substr(0, end), part.substr(std::min(end + 1, part.size()))});
  }
  return fields;
}

// Turns a composite type with the fields of `before` into one with those of `after`. A field cannot
// move, so any that is out of place is dropped and added again at the end.
std::vector<std::string> alter_composite(const UserType& before, const UserType& after) {
  const std::vector<Field> old_fields = fields_of(before);
  const std::vector<Field> new_fields = fields_of(after);
  const auto has = [](const std::vector<Field>& fields, const Field& field) {
    return std::ranges::count(fields, field.name, &Field::name) > 0;
  };
  std::vector<std::string> statements;
  const auto alter = [&](const std::string& clause) {
    statements.push_back(fmt::format("ALTER TYPE {} {}", quote(after.name), clause));
  };
  auto next = new_fields.begin();
  for (const Field& field : old_fields) {
    const bool is_in_place = next != new_fields.end() && next->type == field.type;
    if (is_in_place && next->name == field.name) {
      ++next;
    } else if (is_in_place && !has(new_fields, field) && !has(old_fields, *next)) {
      alter(fmt::format("RENAME ATTRIBUTE {} TO {}", field.name, next->name));
      ++next;
    } else {
      alter("DROP ATTRIBUTE " + field.name);
    }
  }
  for (; next != new_fields.end(); ++next)
    alter(fmt::format("ADD ATTRIBUTE {} {}", next->name, next->type));
  return statements;
}

// Alters each composite type that the source has changed, starting from its definition in
// `present`.
std::vector<std::string> alter_composites(const Alteration& alteration,
                                          std::span<const UserType> present) {
  std::vector<std::string> statements;
  for (const UserType& type : alteration.type.holds.user_types) {
    const auto before = std::ranges::find(present, type.name, &UserType::name);
    if (before == present.end() || before->form != UserType::Form::composite ||
        std::ranges::count(alteration.old_composites, type.name, &UserType::name) == 0) {
      continue;
    }
    std::ranges::move(alter_composite(*before, type), std::back_inserter(statements));
  }
  return statements;
}

// `constraint` is empty if the table has no key yet.
std::string move_key(const TableMapping& mapping, const std::string& constraint) {
  std::vector<std::string> clauses;
  if (!constraint.empty()) clauses.push_back("DROP CONSTRAINT " + quote(constraint));
  if (!mapping.key.empty())
    clauses.push_back(fmt::format("ADD PRIMARY KEY ({})", sql::quoted_key(dialect(), mapping)));
  return fmt::format("ALTER TABLE {} {}", quote(mapping.table), sql::list(clauses));
}

std::vector<std::string> needed_for_key(Connection& connection, const Relation& relation,
                                        const TableMapping& mapping, const Alteration& alteration,
                                        Stop stop) {
  const auto key = std::ranges::find_if(relation.indexes, &UniqueIndex::primary);
  if (key == relation.indexes.end()) {
    if (!alteration.old_key.empty() || has_key_index(relation, mapping)) return {};
    return {move_key(mapping, "")};
  }
  if (!std::ranges::is_permutation(key->columns, alteration.old_key)) return {};
  const Result constraint = connection.query(
      "SELECT conname FROM pg_constraint WHERE conrelid = $1::text::oid AND contype = 'p'",
      {std::to_string(relation.oid)}, stop);
  return {move_key(mapping, constraint.front().text(0))};
}

bool is_done(Connection& connection, const Relation& relation, const Alteration& alteration,
             Stop stop) {
  const Attribute* column = relation.attribute(alteration.column);
  switch (alteration.action) {
    case Action::add:
      return column != nullptr;
    case Action::rename:
      return column == nullptr && relation.attribute(alteration.new_name) != nullptr;
    case Action::retype:
      return column != nullptr &&
             TypeCatalog(connection, {&column->type, 1}, stop).describe(column->type).native ==
                 alteration.type.name;
    case Action::allow_null:
      return column == nullptr || !column->not_null;
    case Action::drop:
      return column == nullptr;
    case Action::rekey:
      return false;
  }
  std::unreachable();
}

// What the table still needs as it is now, apart from the types that create() would make.
std::vector<std::string> needed_statements(Connection& connection, const TableMapping& mapping,
                                           const Alteration& alteration, Stop stop) {
  const std::optional<Relation> relation = read_relation(connection, mapping.table, stop);
  if (!relation) throw Error(missing_table(mapping.table));
  if (alteration.action == Action::rekey)
    return needed_for_key(connection, *relation, mapping, alteration, stop);
  if (const Attribute* column = relation->attribute(alteration.column);
      column != nullptr && !alteration.old_composites.empty()) {
    const TypeCatalog types(connection, {&column->type, 1}, stop);
    return alter_composites(alteration, types.describe(column->type).user_types);
  }
  if (is_done(connection, *relation, alteration, stop)) return {};
  return usual_statements(mapping, alteration);
}

}  // namespace

bool type_exists(Connection& connection, const TableName& name, Stop stop) {
  return !read_type(connection, name, stop).empty();
}

// A domain is made without its constraints, which the source has already enforced.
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

Creation plan_creation(Connection& connection, const TableMapping& mapping, bool table_exists,
                       Stop stop) {
  CreationPlanner planner(connection, stop);
  for (const MappedColumn& column : mapping.columns) {
    // A column that exists is described with the target's version of its type. The source's version
    // is preferred, because it may have more labels.
    const std::vector<UserType>& sources = column.value_type->user_types;
    for (const UserType& type : column.type.holds.user_types) {
      const auto source = std::ranges::find(sources, type.name, &UserType::name);
      planner.need_type(source == sources.end() ? type : *source);
    }
  }
  if (!table_exists) {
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
  const auto plan = [&] {
    const bool exists = read_relation(connection, mapping.table, stop).has_value();
    return plan_creation(connection, mapping, exists, stop).statements;
  };
  run_planned(connection, mapping, plan, stop);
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

std::vector<std::string> usual_statements(const TableMapping& mapping,
                                          const Alteration& alteration) {
  if (alteration.action == Action::rekey)
    return {move_key(mapping, alteration.old_key.empty() ? "" : mapping.table.name + "_pkey")};
  if (!alteration.old_composites.empty())
    return alter_composites(alteration, alteration.old_composites);
  std::string statement = sql::alter_table(dialect(), mapping.table, alteration);
  if (!alteration.fill) return {std::move(statement)};
  // Old rows keep the default that the column was added with, and none of them is written.
  return {statement + " DEFAULT " + literal(*alteration.fill),
          fmt::format("ALTER TABLE {} ALTER COLUMN {} DROP DEFAULT", quote(mapping.table),
                      quote(alteration.column))};
}

}  // namespace rowtide::postgres
