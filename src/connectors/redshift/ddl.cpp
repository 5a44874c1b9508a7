#include "connectors/redshift/ddl.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/redshift/field.h"
#include "connectors/redshift/quoting.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"
#include "sdk/table_mapping.h"

namespace rowtide::redshift {
namespace {

using Action = Alteration::Action;

std::string layout_of(const Settings& settings) {
  const auto column = [](const std::string& name) { return quote(folded(name)); };
  const std::string style = settings.text("dist_style");
  std::vector<std::string> clauses;
  if (const std::string key = settings.text("dist_key"); !key.empty()) {
    clauses.push_back(fmt::format("DISTSTYLE KEY DISTKEY ({})", column(key)));
  } else if (style == "even" || style == "all") {
    clauses.emplace_back(style == "even" ? "DISTSTYLE EVEN" : "DISTSTYLE ALL");
  }
  if (const std::vector<std::string> key = settings.list("sort_key"); !key.empty()) {
    clauses.push_back(fmt::format("SORTKEY ({})", sql::list(key, column)));
  }
  return sql::list(clauses, {}, " ");
}

// What to assign to a column of the new type. Redshift's own casts would refuse a boolean, read
// bytes as UTF-8, and make NULL of a SUPER object.
std::string converted(const std::string& column, Kind from, Kind to) {
  if (to != Kind::text || from == Kind::text) return column;
  switch (from) {
    case Kind::boolean:
      return fmt::format("CASE WHEN {0} THEN 'true' WHEN NOT {0} THEN 'false' END", column);
    case Kind::bytes:
      return fmt::format("{} || TO_HEX({})", literal("\\x"), column);
    case Kind::json:
      return fmt::format("JSON_SERIALIZE({})", column);
    default:
      // The cast is to the longest varchar, because a cast cuts a value where an assignment refuses
      // it.
      return fmt::format("CAST({} AS varchar(65535))", column);
  }
}

// Works out the statements for one Alteration.
class AlterScript {
 public:
  AlterScript(const TableMapping& mapping, const Alteration& alteration, const PrimaryKey& key)
      : mapping_(mapping), alteration_(alteration), key_(key), column_(quote(alteration.column)) {}

  std::vector<std::string> write() && {
    switch (alteration_.action) {
      case Action::add:
        alter(fmt::format("ADD COLUMN {} {}", column_, alteration_.type.name));
        if (alteration_.fill) fill(*alteration_.fill);
        break;
      case Action::rekey:
        // The old key is dropped, because the planner trusts a key that Redshift does not enforce.
        // No new one is declared: a column that was added allows NULL, so it cannot be in a primary
        // key.
        if (!alteration_.old_key.empty()) alter("DROP CONSTRAINT " + quote(key_.name));
        break;
      case Action::rename:
        alter(fmt::format("RENAME COLUMN {} TO {}", column_, quote(alteration_.new_name)));
        break;
      case Action::retype:
        retype(parse_type(alteration_.old_type), parse_type(alteration_.type.name));
        break;
      case Action::allow_null:
        replace(present_type(), present_type());
        break;
      case Action::drop:
        drop();
        break;
    }
    return std::move(statements_);
  }

 private:
  ColumnType present_type() const {
    const auto mapped =
        std::ranges::find(mapping_.columns, alteration_.column, &MappedColumn::name);
    return parse_type(mapped == mapping_.columns.end() ? alteration_.type.name : mapped->type.name);
  }

  void alter(std::string_view clause) {
    statements_.push_back(fmt::format("ALTER TABLE {} {}", quote_table(mapping_.table), clause));
  }

  // Fills by UPDATE, because a default could not be dropped again. If this is cut short, the engine
  // copies the column again.
  void fill(const std::string& value) {
    const Field field(
        *std::ranges::find(mapping_.columns, alteration_.column, &MappedColumn::name));
    std::string scratch;
    statements_.push_back(fmt::format("UPDATE {} SET {} = {}", quote_table(mapping_.table), column_,
                                      field.sql_value(field.encode(value, scratch).value)));
  }

  bool is_in_key() const { return key_.has(alteration_.column); }

  void leave_key() {
    if (is_in_key()) alter("DROP CONSTRAINT " + quote(key_.name));
  }

  void drop() {
    leave_key();
    alter("DROP COLUMN " + column_);
  }

  void retype(const ColumnType& from, const ColumnType& to) {
    if (!from.is_varchar() || !to.is_varchar()) return replace(from, to);
    leave_key();
    statements_.push_back(resize_column(mapping_.table, alteration_.column, to));
    if (is_in_key()) alter(fmt::format("ADD PRIMARY KEY ({})", sql::list(key_.columns, quote)));
  }

  // Redshift can only resize a varchar in place, so any other change goes by way of a new column.
  void replace(const ColumnType& from, const ColumnType& to) {
    const std::string successor = quote("rowtide_successor");
    statements_.emplace_back("BEGIN");
    alter(fmt::format("ADD COLUMN {} {}", successor, to.name));
    statements_.push_back(fmt::format("UPDATE {} SET {} = {}", quote_table(mapping_.table),
                                      successor, converted(column_, from.kind, to.kind)));
    drop();
    alter(fmt::format("RENAME COLUMN {} TO {}", successor, column_));
    statements_.emplace_back("COMMIT");
  }

  const TableMapping& mapping_;
  const Alteration& alteration_;
  const PrimaryKey& key_;
  std::string column_;
  std::vector<std::string> statements_;
};

}  // namespace

std::string create_schema(const std::string& schema) {
  return "CREATE SCHEMA IF NOT EXISTS " + quote(schema);
}

std::string create_table(const TableMapping& mapping) {
  // NOT NULL cannot be dropped when the source drops it, so only the key has it.
  TableMapping table = mapping;
  for (MappedColumn& column : table.columns) column.nullable = true;
  for (const std::size_t column : table.key) table.columns[column].nullable = false;
  // A table that someone else has just made must not get the signature.
  const char* const kind = mapping.signature.empty() ? "TABLE IF NOT EXISTS" : "TABLE";
  return sql::create_table(quoting(), table, {.kind = kind, .suffix = layout_of(mapping.settings)});
}

std::vector<std::string> create_signed_table(const TableMapping& mapping) {
  if (mapping.signature.empty()) return {create_table(mapping)};
  return {"BEGIN", create_table(mapping),
          fmt::format("COMMENT ON TABLE {} IS {}", quote_table(mapping.table),
                      literal(signed_comment(mapping.signature))),
          "COMMIT"};
}

PrimaryKey usual_primary_key(const TableMapping& mapping) {
  return {mapping.table.name + "_pkey", mapping.key_names()};
}

std::string resize_column(const TableName& table, const std::string& column,
                          const ColumnType& type) {
  return fmt::format("ALTER TABLE {} ALTER COLUMN {} TYPE {}", quote_table(table), quote(column),
                     type.name);
}

std::vector<std::string> alter_statements(const TableMapping& mapping, const Alteration& alteration,
                                          const PrimaryKey& key) {
  return AlterScript(mapping, alteration, key).write();
}

bool is_done(const Alteration& alteration, const CatalogTable& table) {
  if (alteration.action == Action::rekey) {
    return !std::ranges::is_permutation(table.primary_key.columns, alteration.old_key);
  }
  const CatalogColumn* const column = table.column(alteration.column);
  if (alteration.action == Action::add) return column != nullptr;
  if (column == nullptr) return true;
  if (alteration.action == Action::allow_null) return column->nullable;
  if (alteration.action != Action::retype) return false;
  const ColumnType wanted = parse_type(alteration.type.name);
  if (wanted.is_varchar() && column->type.is_varchar()) return column->type.bytes >= wanted.bytes;
  return column->type.name == wanted.name;
}

}  // namespace rowtide::redshift
