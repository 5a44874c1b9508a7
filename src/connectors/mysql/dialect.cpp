#include "connectors/mysql/dialect.h"

#include <absl/strings/str_split.h>
#include <fmt/core.h>

#include <array>
#include <charconv>
#include <string>
#include <utility>
#include <vector>

#include "clients/mysql/connection.h"
#include "clients/mysql/database_identity.h"
#include "sdk/database_identity.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

// The field at `index` of each GTID in a list.
std::vector<std::string> gtid_fields(const std::string& list, char separator, std::size_t index) {
  std::vector<std::string> found;
  for (const auto gtid : absl::StrSplit(list, absl::ByAnyChar(", \n"), absl::SkipEmpty())) {
    const std::vector<std::string> fields = absl::StrSplit(gtid, separator);
    if (index < fields.size()) found.push_back(fields[index]);
  }
  return found;
}

void add_mysql_clues(Connection& connection, DatabaseIdentity& identity, Stop stop) {
  const auto ask = [&](std::string_view query) { return value_if_known(connection, query, stop); };
  const std::string server = ask("SELECT @@server_uuid");
  identity.add_clue("server", server);
  identity.add_primary_name(server);
  if (const std::string group = ask("SELECT @@group_replication_group_name"); !group.empty()) {
    identity.add_clue("group", group);
  }
  // A restored dump has its server's GTIDs too, but as purged ones, so those do not count.
  const std::string replicated =
      ask("SELECT GTID_SUBTRACT(@@GLOBAL.gtid_executed, @@GLOBAL.gtid_purged)");
  for (const std::string& primary : gtid_fields(replicated, ':', 0)) {
    identity.add_predecessor(primary);
  }
}

// MariaDB keeps no id with its data.
void add_mariadb_clues(Connection& connection, const std::string& database,
                       DatabaseIdentity& identity, Stop stop) {
  const auto ask = [&](std::string_view query) { return value_if_known(connection, query, stop); };
  const std::string folder = ask("SELECT @@datadir");
  const bool has_tables = add_table_clues(connection, database, folder, identity, stop);

  // An ALTER changes a table's creation time, so the server needs a clue of its own. The time of
  // its installation is the best, but few users may see that.
  const std::string installed =
      ask("SELECT CREATE_TIME FROM information_schema.TABLES "
          "WHERE TABLE_SCHEMA = 'mysql' AND TABLE_NAME = 'db'");
  if (!installed.empty()) {
    identity.add_clue("installed", installed + folder);
  } else {
    identity.add_clue("host", ask("SELECT CONCAT_WS(' ', @@hostname, @@port, @@datadir)"));
    if (!has_tables) add_table_clues(connection, "", folder, identity, stop);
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

using Version = std::array<int, 3>;

Version version_of(std::string_view text) {
  Version version{};
  const char* next = text.begin();
  for (int& part : version) {
    next = std::from_chars(next, text.end(), part).ptr;
    if (next != text.end()) ++next;
  }
  return version;
}

// A tag is a named lock. A named lock is exclusive, so each entity has more of them than it can
// have writers.
std::string for_each_lock(const std::string& tag, std::string_view call,
                          std::string_view separator) {
  std::array<std::string, 16> calls;
  for (std::size_t number = 0; number < calls.size(); ++number) {
    calls[number] = fmt::format(fmt::runtime(call), fmt::format("'{}:{}'", tag, number));
  }
  return "SELECT " + sql::list(calls, {}, separator);
}

class InnoDbDialect final : public Dialect {
 public:
  explicit InnoDbDialect(Traits traits) : traits_(std::move(traits)) {
    traits_.session.insert(
        traits_.session.end(),
        {"sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'",
         "character_set_client = utf8mb4", "character_set_connection = utf8mb4",
         "character_set_results = utf8mb4", "foreign_key_checks = 0", "unique_checks = 1",
         "sql_notes = 1", "sql_safe_updates = 0", "sql_select_limit = 18446744073709551615",
         "completion_type = 'NO_CHAIN'"});
    traits_.lock_timeouts.emplace_back("innodb_lock_wait_timeout");
    traits_.earliest_year = "0001";
    traits_.storage_column = "ENGINE";
    traits_.rename_clause = "RENAME COLUMN {} TO {}";
  }

  const Traits& traits() const override { return traits_; }

  const Dialect& recognise(Connection& connection, Stop stop) const override {
    const std::string_view version = connection.server_version();
    const bool is_mariadb = version.contains("MariaDB");
    if (version_of(version) < (is_mariadb ? Version{10, 5, 2} : Version{8, 0, 17})) {
      throw Error(wrong_server(
          "The server is neither MySQL 8.0.17 or later, nor MariaDB 10.5.2 or later.",
          fmt::format("Its version is {}.", version),
          "If it is SingleStore, begin the URL with singlestore://. Otherwise, upgrade it."));
    }
    const Rows read_only = connection.query("SELECT @@read_only", stop);
    if (read_only[0][0].value() != "0" && read_only[0][0].value() != "OFF") {
      throw Error(statement_problem({1290, "", "read_only is on."}));
    }
    // Gap locks would make the writers of one table wait for each other.
    connection.run("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED", stop);
    return is_mariadb ? mariadb_dialect() : mysql_dialect();
  }

  void add_clues(Connection& connection, const std::string& database, DatabaseIdentity& identity,
                 Stop stop) const override {
    if (this == &mysql_dialect()) return add_mysql_clues(connection, identity, stop);
    add_mariadb_clues(connection, database, identity, stop);
  }

  sql::TableOptions table_options(const TableMapping& /*mapping*/) const override {
    return {.suffix = "ENGINE=InnoDB ROW_FORMAT=DYNAMIC DEFAULT CHARSET=utf8mb4"};
  }

  void tag_session(Connection& connection, const std::string& tag, Stop stop) const override {
    const Rows got_one = connection.query(for_each_lock(tag, "GET_LOCK({}, 0)", " OR "), stop);
    if (got_one[0][0].value() == "1") return;
    throw Error(statement_problem({1205, "", "Earlier writes hold every lock."}));
  }

  void untag_session(Connection& connection, Stop stop) const override {
    connection.run("DO RELEASE_ALL_LOCKS()", stop);
  }

  std::string tagged_sessions_query(const std::string& tag) const override {
    return for_each_lock(tag, "IS_USED_LOCK({})", ", ");
  }

 private:
  Traits traits_;
};

}  // namespace

const Dialect& mariadb_dialect() {
  static const InnoDbDialect dialect({.title = "MariaDB",
                                      .has_zero_lock_wait = true,
                                      .exact_collation = "utf8mb4_nopad_bin",
                                      .keeps_json_text = true,
                                      .quotes_defaults = true});
  return dialect;
}

const Dialect& mysql_dialect() {
  static const InnoDbDialect dialect(
      {.title = "MySQL", .exact_collation = "utf8mb4_0900_bin", .rounds_json_twice = true});
  return dialect;
}

}  // namespace rowtide::mysql
