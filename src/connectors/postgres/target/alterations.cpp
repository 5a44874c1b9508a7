#include "connectors/postgres/target/alterations.h"

#include <fmt/core.h>

#include <algorithm>
#include <iterator>
#include <span>
#include <utility>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/target/destination.h"
#include "sdk/sql/statements.h"

namespace rowtide::postgres {
namespace {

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

// Of the composites that the source has changed, each from its definition in `present`.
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

std::string move_key(const TableMapping& mapping, const std::string& constraint) {
  const auto quoted = [](const std::string& name) { return quote(name); };
  return fmt::format("ALTER TABLE {} DROP CONSTRAINT {}, ADD PRIMARY KEY ({})",
                     quote(mapping.table), quote(constraint),
                     sql::list(key_names(mapping), quoted));
}

std::vector<std::string> needed_for_key(Connection& connection, const Relation& relation,
                                        const TableMapping& mapping, const Alteration& alteration,
                                        Stop stop) {
  const auto key = std::ranges::find_if(relation.indexes, &UniqueIndex::primary);
  if (key == relation.indexes.end() ||
      !std::ranges::is_permutation(key->columns, alteration.old_key)) {
    return {};
  }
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

}  // namespace

std::vector<std::string> usual_statements(const TableMapping& mapping,
                                          const Alteration& alteration) {
  if (alteration.action == Action::rekey) return {move_key(mapping, mapping.table.name + "_pkey")};
  if (!alteration.old_composites.empty())
    return alter_composites(alteration, alteration.old_composites);
  std::string statement = sql::alter_table(dialect(), mapping.table, alteration);
  if (!alteration.fill) return {std::move(statement)};
  // Old rows keep the default that the column was added with, and none of them is written.
  return {statement + " DEFAULT " + literal(*alteration.fill),
          fmt::format("ALTER TABLE {} ALTER COLUMN {} DROP DEFAULT", quote(mapping.table),
                      quote(alteration.column))};
}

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

// A field cannot move, so those that are out of place go, and come again at the end.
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

}  // namespace rowtide::postgres
