#include "connectors/mysql/clues.h"

#include <absl/strings/str_split.h>

#include <vector>

#include "clients/mysql/database_identity.h"

namespace rowtide::mysql {
namespace {

using mysql::value_if_known;

// The field at `index` of each GTID in a list.
std::vector<std::string> gtid_fields(const std::string& list, char separator, std::size_t index) {
  std::vector<std::string> found;
  for (const auto gtid : absl::StrSplit(list, absl::ByAnyChar(", \n"), absl::SkipEmpty())) {
    const std::vector<std::string> fields = absl::StrSplit(gtid, separator);
    if (index < fields.size()) found.push_back(fields[index]);
  }
  return found;
}

}  // namespace

void add_mysql_clues(mysql::Connection& connection, DatabaseIdentity& identity, Stop stop) {
  const auto ask = [&](std::string_view query) { return value_if_known(connection, query, stop); };
  const std::string server = ask("SELECT @@server_uuid");
  identity.add_clue("server", server);
  identity.add_primary_name(server);
  if (const std::string group = ask("SELECT @@group_replication_group_name"); !group.empty()) {
    identity.add_clue("group", group);
  }
  // A dump hands on its server's GTIDs too, but as purged ones.
  const std::string replicated =
      ask("SELECT GTID_SUBTRACT(@@GLOBAL.gtid_executed, @@GLOBAL.gtid_purged)");
  for (const std::string& primary : gtid_fields(replicated, ':', 0)) {
    identity.add_predecessor(primary);
  }
}

// MariaDB keeps no id with its data.
void add_mariadb_clues(mysql::Connection& connection, const std::string& database,
                       DatabaseIdentity& identity, Stop stop) {
  const auto ask = [&](std::string_view query) { return value_if_known(connection, query, stop); };
  const std::string folder = ask("SELECT @@datadir");
  const bool has_tables = mysql::add_table_clues(connection, database, folder, identity, stop);

  // An ALTER changes a table's time, so the server needs a clue of its own. When it was installed
  // is the better one, but few users may see that.
  const std::string installed =
      ask("SELECT CREATE_TIME FROM information_schema.TABLES "
          "WHERE TABLE_SCHEMA = 'mysql' AND TABLE_NAME = 'db'");
  if (!installed.empty()) {
    identity.add_clue("installed", installed + folder);
  } else {
    identity.add_clue("host", ask("SELECT CONCAT_WS(' ', @@hostname, @@port, @@datadir)"));
    if (!has_tables) mysql::add_table_clues(connection, "", folder, identity, stop);
  }

  const std::string galera =
      ask("SELECT VARIABLE_VALUE FROM information_schema.GLOBAL_STATUS "
          "WHERE VARIABLE_NAME = 'wsrep_cluster_state_uuid'");
  if (!galera.empty()) identity.add_clue("group", galera);

  identity.add_primary_name(ask("SELECT @@server_id"));
  for (const std::string& primary : gtid_fields(ask("SELECT @@gtid_slave_pos"), '-', 1)) {
    identity.add_predecessor(primary);
  }
}

}  // namespace rowtide::mysql
