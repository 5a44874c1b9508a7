#include "connectors/singlestore/dialect.h"

#include <absl/strings/match.h>
#include <fmt/core.h>

#include <algorithm>
#include <optional>
#include <utility>

#include "base/nearest.h"
#include "clients/mysql/connection.h"
#include "clients/mysql/database_identity.h"
#include "sdk/checks.h"
#include "sdk/sql/text.h"

namespace rowtide::singlestore {
namespace {

using mysql::quote;

bool is_among(const std::string& name, const std::vector<std::string>& names) {
  return std::ranges::any_of(names, [&](auto& one) { return absl::EqualsIgnoreCase(one, name); });
}

bool is_rowstore(const TableMapping& mapping) {
  return mapping.settings.text("table_type") == "rowstore";
}

std::optional<Problem> setting_problem(const TableMapping& mapping) {
  std::vector<std::string> columns(mapping.columns.size());
  std::ranges::transform(mapping.columns, columns.begin(), &MappedColumn::name);
  for (const std::string_view setting : {"shard_key", "sort_key"}) {
    for (const std::string& name : mapping.settings.list(setting)) {
      if (is_among(name, columns)) continue;
      return Problem{
          .code = "singlestore.bad_setting",
          .summary = fmt::format("`{}` names the column `{}`, which {} will not have.", setting,
                                 name, to_string(mapping.table)),
          .fix = did_you_mean(name, columns, "Name one of the columns that it will have.")};
    }
  }
  if (!is_rowstore(mapping) || mapping.settings.list("sort_key").empty()) return std::nullopt;
  return Problem{.code = "singlestore.bad_setting",
                 .summary = fmt::format("{} is to be a rowstore, which has no sort key.",
                                        to_string(mapping.table)),
                 .fix = "Remove `sort_key`, or set `table_type: columnstore`."};
}

std::optional<Problem> shard_key_problem(const TableMapping& mapping) {
  if (mapping.key.empty()) return std::nullopt;
  const std::vector<std::string> key = mapping.key_names();
  for (const std::string& name : mapping.settings.list("shard_key")) {
    if (is_among(name, key)) continue;
    return Problem{
        .code = "singlestore.shard_key",
        .summary = fmt::format("The shard key of {} has the column {}, which is not in its key.",
                               to_string(mapping.table), name),
        .cause = "A unique key must hold the whole shard key. SingleStore would give error 1744.",
        .fix = fmt::format("Choose `shard_key` from {}, or add {} to the entity's `key`.",
                           sql::list(key), name)};
  }
  return std::nullopt;
}

// `index_type` is a pattern for that column of information_schema.STATISTICS.
std::vector<std::string> index_columns(mysql::Connection& connection, const TableName& table,
                                       std::string_view index_type, Stop stop) {
  std::vector<std::string> columns;
  for (const Row row : connection.query(
           fmt::format("SELECT COLUMN_NAME FROM information_schema.STATISTICS "
                       "WHERE TABLE_SCHEMA = {} AND TABLE_NAME = {} AND INDEX_TYPE LIKE '{}' "
                       "ORDER BY SEQ_IN_INDEX",
                       mysql::literal(table.schema), mysql::literal(table.name), index_type),
           stop)) {
    columns.emplace_back(row[0].value());
  }
  return columns;
}

Check other_layout(const TableName& table, std::string_view setting, const std::string& actual) {
  return Check::warning(
      "the table has the entity's layout",
      {.code = "singlestore.other_layout",
       .summary = fmt::format("`{}` has no effect on {}, which exists.", setting, to_string(table)),
       .cause = fmt::format("SingleStore sets that when it makes a table, and this one has {}.",
                            actual.empty() ? "none" : actual),
       .fix = fmt::format("Remove `{}`, or name a new table with `to`.", setting)});
}

class SingleStoreDialect final : public mysql::Dialect {
 public:
  const mysql::Traits& traits() const override { return traits_; }

  const Dialect& recognise(mysql::Connection& connection, Stop stop) const override {
    try {
      connection.run("SELECT @@memsql_version", stop);
      return *this;
    } catch (const mysql::ServerError& error) {
      if (!error.is(mysql::error_number::unknown_variable)) throw;
      throw Error(
          mysql::wrong_server("The server is not SingleStore.",
                              fmt::format("Its version is {}.", connection.server_version()),
                              "If it is MySQL or MariaDB, begin the URL with mysql://."));
    }
  }

  // A cluster shows no id. Its tables' creation times are the same on every aggregator, and the
  // aggregator's name still matches once all tables have been made again. A database's id is only a
  // small counter, but it helps to tell a restored backup from the original.
  void add_clues(mysql::Connection& connection, const std::string& database,
                 DatabaseIdentity& identity, Stop stop) const override {
    const auto ask = [&](std::string_view query) {
      return mysql::value_if_known(connection, query, stop);
    };
    identity.add_clue("host", ask("SELECT @@hostname") + ':' + ask("SELECT @@port"));
    const std::string number = ask(
        "SELECT DATABASE_ID FROM information_schema.DISTRIBUTED_DATABASES WHERE DATABASE_NAME = " +
        mysql::literal(database));
    if (!mysql::add_table_clues(connection, database, number, identity, stop)) {
      mysql::add_table_clues(connection, "", "", identity, stop);
    }
  }

  // With a sort key, even an empty one, a table is a columnstore whatever default_table_type is.
  // An empty shard key, which a table with no key gets, spreads the rows evenly.
  sql::TableOptions table_options(const TableMapping& mapping) const override {
    std::vector<std::string> shard_key = mapping.settings.list("shard_key");
    if (shard_key.empty()) shard_key = mapping.key_names();
    sql::TableOptions options{.keys = {fmt::format("SHARD KEY ({})", sql::list(shard_key, quote))}};
    if (is_rowstore(mapping)) {
      options.kind = "ROWSTORE TABLE";
    } else {
      options.keys.push_back(
          fmt::format("SORT KEY ({})", sql::list(mapping.settings.list("sort_key"), quote)));
    }
    return options;
  }

  std::vector<Check> check_new_table(const TableMapping& mapping) const override {
    std::optional<Problem> problem = setting_problem(mapping);
    return {check_that("the shard and sort keys are valid",
                       problem ? problem : shard_key_problem(mapping))};
  }

  std::vector<Check> check_layout(mysql::Connection& connection, const TableMapping& mapping,
                                  const std::string& storage, Stop stop) const override {
    std::vector<Check> checks;
    if (is_rowstore(mapping) && storage == "COLUMNSTORE") {
      checks.push_back(other_layout(mapping.table, "table_type", "a columnstore"));
    }
    for (const auto& [setting, index_type] :
         {std::pair{"shard_key", "SHARD"}, std::pair{"sort_key", "CLUSTERED COLUMN%"}}) {
      const std::vector<std::string> wanted = mapping.settings.list(setting);
      if (wanted.empty()) continue;
      const auto actual = index_columns(connection, mapping.table, index_type, stop);
      if (std::ranges::equal(wanted, actual, absl::EqualsIgnoreCase)) continue;
      checks.push_back(other_layout(mapping.table, setting, sql::list(actual)));
    }
    return checks;
  }

  // This finds a session only while it runs a statement. One that is idle in a transaction can
  // commit only if its COMMIT is already on the way, and its row locks then keep later writes back.
  std::string tagged_sessions_query(const std::string& tag) const override {
    return fmt::format("SELECT ID FROM information_schema.PROCESSLIST WHERE INFO LIKE '/* {} */%'",
                       tag);
  }

 private:
  mysql::Traits traits_{.title = "SingleStore",
                        .session = {"sql_mode = 'STRICT_ALL_TABLES'"},
                        .earliest_year = "1000",
                        .longest_name = 256,
                        .keeps_counter_zero = false,
                        .storage_column = "STORAGE_TYPE",
                        .rename_clause = "CHANGE {} {}",
                        .retypes_in_place = false,
                        .gains_unique_keys = false,
                        .has_savepoints = false,
                        .spans_databases = false,
                        .truncates = false};
};

}  // namespace

const mysql::Dialect& dialect() {
  static const SingleStoreDialect instance;
  return instance;
}

std::string kill_statement(mysql::Connection& connection, Stop stop) {
  const Rows ids = connection.query("SELECT CONNECTION_ID(), @@aggregator_id", stop);
  return fmt::format("KILL QUERY {} {}", std::stoll(std::string(ids[0][0].value())),
                     std::stoll(std::string(ids[0][1].value())));
}

}  // namespace rowtide::singlestore
