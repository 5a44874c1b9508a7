#include "connectors/redshift/grants.h"

#include <fmt/core.h>

#include <algorithm>
#include <utility>

#include "connectors/redshift/catalog.h"
#include "connectors/redshift/destination.h"
#include "connectors/redshift/quoting.h"
#include "sdk/sql/text.h"

namespace rowtide::redshift {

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
