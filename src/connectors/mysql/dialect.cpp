#include "connectors/mysql/dialect.h"

#include <fmt/core.h>

#include <array>
#include <charconv>
#include <utility>

#include "clients/mysql/connection.h"
#include "connectors/mysql/clues.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

using mysql::Connection;
using mysql::Traits;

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

// A badge is a named lock. Those are exclusive, so an entity has more than it can have writers.
std::string for_each_lock(const std::string& badge, std::string_view call,
                          std::string_view separator) {
  std::array<std::string, 16> calls;
  for (std::size_t number = 0; number < calls.size(); ++number) {
    calls[number] = fmt::format(fmt::runtime(call), fmt::format("'{}:{}'", badge, number));
  }
  return "SELECT " + sql::list(calls, {}, separator);
}

class InnoDbDialect final : public mysql::Dialect {
 public:
  explicit InnoDbDialect(Traits traits) : traits_(std::move(traits)) {
    traits_.session.insert(
        traits_.session.end(),
        {"sql_mode = 'STRICT_ALL_TABLES,NO_AUTO_VALUE_ON_ZERO,NO_ENGINE_SUBSTITUTION'",
         "character_set_client = utf8mb4", "character_set_connection = utf8mb4",
         "character_set_results = utf8mb4", "foreign_key_checks = 0", "unique_checks = 1",
         "sql_notes = 1", "sql_safe_updates = 0", "sql_select_limit = 18446744073709551615",
         "completion_type = 'NO_CHAIN'", "innodb_lock_wait_timeout = {}"});
    traits_.earliest_year = "0001";
    traits_.storage_column = "ENGINE";
    traits_.rename_clause = "RENAME COLUMN {} TO {}";
  }

  const Traits& traits() const override { return traits_; }

  const Dialect& recognise(Connection& connection, Stop stop) const override {
    const std::string_view version = connection.server_version();
    const bool is_mariadb = version.contains("MariaDB");
    if (version_of(version) < (is_mariadb ? Version{10, 5, 2} : Version{8, 0, 17})) {
      throw Error(mysql::wrong_server(
          "The server is neither MySQL 8.0.17 or later, nor MariaDB 10.5.2 or later.",
          fmt::format("Its version is {}.", version),
          "If it is SingleStore, begin the URL with singlestore://. Otherwise, upgrade it."));
    }
    const Rows read_only = connection.query("SELECT @@read_only", stop);
    if (read_only[0][0].value() != "0" && read_only[0][0].value() != "OFF") {
      throw Error(mysql::statement_problem({1290, "", "read_only is on."}));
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

  void wear(Connection& connection, const std::string& badge, Stop stop) const override {
    const Rows got_one = connection.query(for_each_lock(badge, "GET_LOCK({}, 0)", " OR "), stop);
    if (got_one[0][0].value() == "1") return;
    throw Error(mysql::statement_problem({1205, "", "Earlier writes hold every lock."}));
  }

  void take_off(Connection& connection, Stop stop) const override {
    connection.run("DO RELEASE_ALL_LOCKS()", stop);
  }

  std::string wearers_query(const std::string& badge) const override {
    return for_each_lock(badge, "IS_USED_LOCK({})", ", ");
  }

 private:
  Traits traits_;
};

}  // namespace

const mysql::Dialect& mariadb_dialect() {
  static const InnoDbDialect dialect({.title = "MariaDB",
                                      .exact_collation = "utf8mb4_nopad_bin",
                                      .keeps_json_text = true,
                                      .quotes_defaults = true});
  return dialect;
}

const mysql::Dialect& mysql_dialect() {
  static const InnoDbDialect dialect(
      {.title = "MySQL", .exact_collation = "utf8mb4_0900_bin", .rounds_json_twice = true});
  return dialect;
}

}  // namespace rowtide::mysql
