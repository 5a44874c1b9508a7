#include "clients/mysql/database_identity.h"

#include <fmt/core.h>

#include "clients/mysql/dialect.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {

DatabaseIdentity identify_database(Connection& connection, const std::string& database,
                                   DatabaseIdentity identity, Stop stop) {
  const Dialect& dialect = connection.dialect();
  if (identity.id.empty()) identity = DatabaseIdentity::named(dialect.traits().title, database);
  dialect.add_clues(connection, database, identity, stop);
  return identity;
}

DatabaseIdentity identify_database(Cluster& cluster, Stop stop) {
  DatabaseIdentity identity;
  const auto ask = [&](Connection& connection) {
    identity = identify_database(connection, cluster.endpoint().database, identity, stop);
  };
  cluster.on_each_host(ask, stop);
  return identity;
}

std::string value_if_known(Connection& connection, std::string_view query, Stop stop) {
  try {
    const Rows rows = connection.query(query, stop);
    return rows.empty() ? "" : std::string(rows[0][0].value());
  } catch (const ServerError& error) {
    if (error.problem().retry == Retry::with_backoff) throw;
    return {};
  }
}

bool add_table_clues(Connection& connection, const std::string& database, std::string_view storage,
                     DatabaseIdentity& identity, Stop stop) {
  const std::string among = database.empty() ? "NOT IN ('information_schema', 'mysql', "
                                               "'performance_schema', 'sys', 'memsql', 'cluster')"
                                             : "= " + literal(database);
  constexpr std::size_t most = 8;
  const auto read_oldest = [&](std::string_view condition) {
    return connection.query(
        fmt::format("SELECT TABLE_SCHEMA, TABLE_NAME, CREATE_TIME FROM information_schema.TABLES "
                    "WHERE TABLE_SCHEMA {}{} AND CREATE_TIME IS NOT NULL "
                    "ORDER BY CREATE_TIME, TABLE_SCHEMA, TABLE_NAME LIMIT {}",
                    among, condition, most),
        stop);
  };
  // MariaDB opens each table whose time it gives, and every entity asks. So once the oldest tables
  // are known, only they are asked about.
  std::vector<std::string>& known = connection.oldest_tables();
  Rows tables = read_oldest(
      known.size() < most ? "" : fmt::format(" AND TABLE_NAME IN ({})", sql::list(known, literal)));
  if (known.size() == most && tables.size() < most) tables = read_oldest("");
  if (!tables.empty()) known.clear();
  for (const Row table : tables) {
    known.emplace_back(table[1].value());
    identity.add_clue(fmt::format("table {}.{}", table[0].value(), table[1].value()),
                      fmt::format("{} {}", table[2].value(), storage));
  }
  return !tables.empty();
}

}  // namespace rowtide::mysql
