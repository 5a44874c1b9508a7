#include "connectors/cassandra/target.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "connectors/cassandra/plan.h"
#include "connectors/cassandra/reader.h"
#include "connectors/cassandra/statements.h"
#include "connectors/cassandra/writer.h"
#include "model/canonical.h"
#include "sdk/table_mapping.h"

namespace rowtide::cassandra {
namespace {

// Letters outside ASCII are kept, so that the plan fails and asks for a name. A name made of
// underscores would say nothing about its table.
std::string as_table_name(std::string name) {
  const auto is_forbidden = [](unsigned char c) { return c < 0x80 && !absl::ascii_isalnum(c); };
  std::ranges::replace_if(name, is_forbidden, '_');
  return name;
}

TargetTable described(const cql::TableDefinition& schema) {
  TargetTable table{.columns = std::vector<TargetTable::Column>(),
                    .signature = signature_in(schema.comment)};
  canonical::write_bytes(table.identity, schema.id);
  for (const cql::ColumnSchema& column : schema.columns) {
    table.columns->push_back({.name = column.name,
                              .type = described_type(column.type),
                              .renamable = column.role <= cql::ColumnSchema::Role::clustering});
  }
  return table;
}

class KeyspaceCatalog final : public TargetCatalog {
 public:
  explicit KeyspaceCatalog(Database& database) : database_(database) {}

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

  std::map<TableName, TargetTable> describe(std::span<const TableName> tables, Stop stop) override {
    std::map<TableName, TargetTable> found;
    for (const TableName& table : tables) {
      if (const auto schema = database_.schema_of(table, stop)) found[table] = described(*schema);
    }
    return found;
  }

  TargetType propose_type(const Type& source, Stop stop) override {
    return target_type(proposed_type(source, database_.release(stop) < cql::Release{2, 2}));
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
    if (database_.schema_of(mapping.table, stop)) return;
    database_.change_schema(mapping.table, create_statement(mapping, wanted_key(mapping)), stop);
  }

 private:
  Database& database_;
};

class TableEditor final : public SchemaEditor {
 public:
  explicit TableEditor(Database& database) : database_(database) {}

  void drop(const TableMapping& mapping, Stop stop) override {
    // A write that is still on its way would land in the new table, which has the same name.
    database_.on(mapping.table, [&] { database_.await_writes(mapping.table, stop); });
    database_.change_schema(mapping.table, drop_statement(mapping.table), stop);
  }

  std::string render(const TableMapping& mapping, const Alteration& alteration) const override {
    const std::string statement = alter_statement(mapping.table, alteration);
    return statement.empty() ? statement : statement + ';';
  }

  void alter(const TableMapping& mapping, const Alteration& alteration, Stop stop) override {
    std::string statement = alter_statement(mapping.table, alteration);
    const bool has_column =
        std::ranges::count(database_.existing_schema(mapping.table, stop).columns,
                           alteration.column, &cql::ColumnSchema::name) > 0;
    if (statement.empty() || has_column == (alteration.action == Alteration::Action::add)) return;
    // If a column of this name is added again, Cassandra hides values older than the drop. So the
    // drop's timestamp must come from the same clock as those of the writes.
    if (alteration.action == Alteration::Action::drop &&
        database_.release(stop) >= cql::Release{3, 11}) {
      statement += fmt::format(" USING TIMESTAMP {}", database_.next_timestamp(stop));
    }
    database_.change_schema(mapping.table, statement, stop);
  }

 private:
  Database& database_;
};

class CassandraTarget final : public Target, public TableTarget {
 public:
  explicit CassandraTarget(const TargetOptions& options)
      : database_(options.endpoint, options.clock) {}

  TargetTraits traits() const override { return {}; }
  std::vector<Check> check_connection(Stop stop) override { return check_cluster(database_, stop); }

  // Many clusters share a name, so the clues are the nodes' ids. Any one of them may be replaced.
  DatabaseIdentity identify(Stop stop) override {
    DatabaseIdentity identity = DatabaseIdentity::named("cassandra", database_.endpoint().database);
    const auto read = [&] {
      return cql::read_host_ids(*database_.cluster().connection(stop), stop);
    };
    for (const std::string& node : database_.on({}, read)) identity.add_clue("node", node);
    return identity;
  }

  TargetCatalog& catalog() override { return catalog_; }
  TableTarget* tables() override { return this; }
  SchemaEditor& schema() override { return editor_; }

  // Only a TRUNCATE has to be waited out. An earlier write may still land, but its timestamp loses
  // to those of later writes.
  void fence(const TableMapping& mapping, Stop stop) override {
    database_.await_truncate(mapping.table, stop);
  }

  std::unique_ptr<TableSession> open_session(const SessionOptions& /*options*/) override {
    return make_session(database_);
  }

  std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop stop) override {
    return make_reader(database_, read_layout(database_, mapping, stop));
  }

 private:
  Database database_;
  KeyspaceCatalog catalog_{database_};
  TableEditor editor_{database_};
};

}  // namespace

std::unique_ptr<Target> make_target(const TargetOptions& options) {
  return std::make_unique<CassandraTarget>(options);
}

}  // namespace rowtide::cassandra
