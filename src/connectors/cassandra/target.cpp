#include "connectors/cassandra/target.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "connectors/cassandra/cluster_checks.h"
#include "connectors/cassandra/plan.h"
#include "connectors/cassandra/reader.h"
#include "connectors/cassandra/statements.h"
#include "connectors/cassandra/writer.h"
#include "model/canonical.h"
#include "sdk/signature.h"

namespace rowtide::cassandra {
namespace {

// Letters outside ASCII stay, and fail the plan, because a name of underscores would tell nothing.
std::string as_table_name(std::string name) {
  const auto is_forbidden = [](unsigned char c) { return c < 0x80 && !absl::ascii_isalnum(c); };
  std::ranges::replace_if(name, is_forbidden, '_');
  return name;
}

class CassandraTarget final : public Target {
 public:
  explicit CassandraTarget(const Endpoint& endpoint) : database_(endpoint) {}

  void use_clock(WriteClock& clock) override { database_.use_clock(clock); }

  std::vector<Check> check_connection(Stop stop) override { return check_cluster(database_, stop); }

  // Many clusters have the same name, so one is known by its nodes, of which any may be replaced.
  DatabaseIdentity identify(Stop stop) override {
    DatabaseIdentity identity = DatabaseIdentity::named("cassandra", database_.endpoint().database);
    const auto read = [&] {
      return cql::read_host_ids(*database_.cluster().connection(stop), stop);
    };
    for (const std::string& node : database_.on({}, read)) identity.add_clue("node", node);
    return identity;
  }

  TableName place(const TableName& source, const TableName& to) const override {
    return {to.schema.empty() ? database_.endpoint().database : to.schema,
            to.name.empty() ? as_table_name(source.name) : to.name};
  }

  std::vector<ListedTable> browse(Stop stop) override {
    const std::string& keyspace = database_.endpoint().database;
    const auto list = [&] { return database_.cluster().catalog(stop).table_names(keyspace, stop); };
    std::vector<ListedTable> tables;
    for (std::string& name : database_.on({}, list))
      tables.push_back({{keyspace, std::move(name)}});
    return tables;
  }

  std::optional<TargetTable> describe(const TableName& table, Stop stop) override {
    const auto schema = schema_of(table, stop);
    if (!schema) return std::nullopt;
    TargetTable described{.columns = std::vector<TargetTable::Column>(),
                          .signature = signature_in(schema->comment)};
    canonical::write_bytes(described.identity, schema->id);
    for (const cql::ColumnSchema& column : schema->columns) {
      described.columns->push_back(
          {.name = column.name,
           .type = described_type(column.type),
           .renamable = column.role <= cql::ColumnSchema::Role::clustering});
    }
    return described;
  }

  TargetType propose_type(const Type& source, Stop stop) override {
    return target_type(proposed_type(source, server_release(stop) < cql::Release{2, 2}));
  }

  TargetType resolve_type(const std::string& name, const Type& /*source*/, Stop /*stop*/) override {
    if (const std::optional<CqlType> type = parse_type(name)) return target_type(*type);
    throw Error(
        {.code = "cassandra.bad_type",
         .summary = fmt::format("\"{}\" is not a Cassandra type that Rowtide writes.", name),
         .fix = "Use boolean, tinyint, smallint, int, bigint, varint, float, double, "
                "decimal, text, ascii, blob, uuid, timeuuid, inet, date, time, timestamp or "
                "duration, or a list<> or frozen<list<>> of one."});
  }

  TargetPlan plan(const TableMapping& mapping, Stop stop) override {
    return database_.on(mapping.table, [&] { return plan_table(database_, mapping, stop); });
  }

  void create(const TableMapping& mapping, Stop stop) override {
    if (schema_of(mapping.table, stop)) return;
    change_schema(mapping.table, create_statement(mapping, wanted_key(mapping)), stop);
  }

  void discard(const TableMapping& mapping, Stop stop) override {
    // A late write would find the new table, which has the same name.
    database_.on(mapping.table, [&] { database_.await_writes(mapping.table, stop); });
    change_schema(mapping.table, drop_statement(mapping.table), stop);
  }

  std::string render(const TableMapping& mapping, const Alteration& alteration) const override {
    const std::string statement = alter_statement(mapping.table, alteration);
    return statement.empty() ? statement : statement + ';';
  }

  void alter(const TableMapping& mapping, const Alteration& alteration, Stop stop) override {
    std::string statement = alter_statement(mapping.table, alteration);
    const bool has_column = std::ranges::count(existing(mapping.table, stop).columns,
                                               alteration.column, &cql::ColumnSchema::name) > 0;
    if (statement.empty() || has_column == (alteration.action == Alteration::Action::add)) return;
    // If the name comes back, values from before this time are hidden. It must be on our clock.
    if (alteration.action == Alteration::Action::drop &&
        server_release(stop) >= cql::Release{3, 11}) {
      statement += fmt::format(" USING TIMESTAMP {}", database_.next_timestamp(stop));
    }
    change_schema(mapping.table, statement, stop);
  }

  // An earlier write may still land, but with an earlier timestamp, and so to no effect.
  void fence(const TableMapping& mapping, Stop stop) override {
    database_.await_truncate(mapping.table, stop);
  }

  std::unique_ptr<Writer> open_writer(const TableMapping& mapping, Stop stop) override {
    return database_.on(mapping.table, [&] {
      return make_writer(database_, layout_of(mapping, stop), batch_rules(mapping.settings), stop);
    });
  }

  std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop stop) override {
    return make_reader(database_, layout_of(mapping, stop));
  }

 private:
  cql::Release server_release(Stop stop) {
    return database_.on({}, [&] { return database_.cluster().topology(stop)->release; });
  }

  std::optional<cql::TableSchema> schema_of(const TableName& table, Stop stop) {
    return database_.on(table, [&] { return database_.schema_of(table, stop); });
  }

  cql::TableSchema existing(const TableName& table, Stop stop) {
    if (auto schema = schema_of(table, stop)) return *std::move(schema);
    throw Error({.code = "cassandra.table_missing",
                 .summary = fmt::format("The table {} is gone.", to_string(table)),
                 .fix = "Rowtide makes it again, and copies it.",
                 .retry = Retry::with_backoff});
  }

  TableLayout layout_of(const TableMapping& mapping, Stop stop) {
    const cql::TableSchema schema = existing(mapping.table, stop);
    if (auto needs_recreate = recreate_reason_of(mapping, schema))
      throw Error(*std::move(needs_recreate));
    return {mapping, key_of(schema)};
  }

  void change_schema(const TableName& table, const std::string& statement, Stop stop) {
    database_.on(table, [&] { database_.cluster().change_schema(statement, stop); });
  }

  Database database_;
};

}  // namespace

std::unique_ptr<Target> make_target(const Endpoint& endpoint) {
  return std::make_unique<CassandraTarget>(endpoint);
}

}  // namespace rowtide::cassandra
