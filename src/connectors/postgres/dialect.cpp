#include "connectors/postgres/dialect.h"

#include <absl/strings/str_replace.h>
#include <fmt/core.h>

#include <vector>

#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {
namespace {

class PostgresDialect final : public sql::Dialect {
 public:
  std::string identifier(std::string_view name) const override { return sql::enclose(name, '"'); }

  // Means the same whatever standard_conforming_strings is, so a user can run it too.
  std::string literal(std::string_view text) const override {
    std::string enclosed = sql::enclose(text, '\'');
    if (!text.contains('\\')) return enclosed;
    return 'E' + absl::StrReplaceAll(enclosed, {{"\\", "\\\\"}});
  }

  std::string parameter(std::size_t number) const override {
    return fmt::format("${}::text", number);
  }

  // In a select list unnest() yields its rows one by one; in FROM it would store them first.
  std::string staged_rows(std::size_t width) const override {
    std::vector<std::string> columns;
    for (std::size_t number = 1; number <= width; ++number) {
      columns.push_back(fmt::format("pg_catalog.unnest(${0}::text[]) AS c{0}", number));
    }
    return fmt::format("(SELECT {}) AS s", sql::list(columns));
  }

  std::string own_rows(const sql::Table& table) const override {
    return (table.omits_children ? "ONLY " : "") + qualified(table.name);
  }

  std::string_view insert_option() const override { return "OVERRIDING SYSTEM VALUE"; }

  std::string on_duplicate_key(const sql::Table& table) const override {
    std::vector<std::string> assignments;
    for (const std::size_t column : sql::outside_key(table.columns.size(), table.key)) {
      assignments.push_back(
          fmt::format("{0} = excluded.{0}", identifier(table.columns[column].name)));
    }
    return fmt::format("ON CONFLICT ({}) DO {}", sql::key_names(*this, table),
                       assignments.empty() ? "NOTHING" : "UPDATE SET " + sql::list(assignments));
  }

  // With no USING the server refuses a value that does not fit. Enums and uuids need a USING,
  // because nothing converts to them implicitly. So does bigint: the key of a collection that was
  // empty starts as text, and may become a bigint.
  std::string retype(std::string_view column, const TargetType& type) const override {
    const auto& user_types = type.holds.user_types;
    const bool to_enum =
        !user_types.empty() && user_types.back().form == UserType::Form::enumeration;
    std::string clause = fmt::format("ALTER COLUMN {} TYPE {}", identifier(column), type.name);
    if (to_enum || type.holds.kind == Kind::uuid) {
      clause += fmt::format(" USING {}::text::{}", identifier(column), type.name);
    } else if (type.name == "bigint") {
      clause += fmt::format(" USING {}::bigint", identifier(column));
    }
    return clause;
  }
};

}  // namespace

const sql::Dialect& dialect() {
  static const PostgresDialect instance;
  return instance;
}

}  // namespace rowtide::postgres
