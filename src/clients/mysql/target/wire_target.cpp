#include "clients/mysql/target/wire_target.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "base/random_id.h"
#include "clients/mysql/cluster.h"
#include "clients/mysql/database_identity.h"
#include "clients/mysql/errors.h"
#include "clients/mysql/field.h"
#include "clients/mysql/grants.h"
#include "clients/mysql/target/ddl.h"
#include "clients/mysql/target/session.h"
#include "clients/mysql/target/split_session.h"
#include "clients/mysql/target/staging.h"
#include "clients/mysql/target/statements.h"
#include "clients/mysql/target/table_plan.h"
#include "model/packing.h"
#include "sdk/sql/bounds.h"
#include "sdk/sql/reader.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"
#include "sdk/table_mapping.h"

namespace rowtide::mysql {
namespace {

class TargetReader final : public sql::FieldReader<Destination> {
 public:
  TargetReader(Cluster& cluster, Destination table)
      : FieldReader(std::move(table)), cluster_(cluster) {}

  std::string describe(std::string_view address) const override {
    Rows key(table().key.size());
    Unpacker(address).row(key);
    std::string shown;
    std::vector<std::string> names;
    for (std::size_t i = 0; i < key.width(); ++i) {
      names.push_back(table().names[table().key[i]]);
      const Cell cell = key[0][i];
      pack_cell(shown,
                cell.has_value() ? Cell(table().fields[table().key[i]].show(cell.value())) : cell);
    }
    return sql::describe_address(shown, names);
  }

 private:
  bool finds_nothing(const std::string& query, Stop stop) override {
    return cluster_.lease(stop)->query(query, stop).empty();
  }

  void visit_scan(const std::string& query, const Visitor& visit, Stop stop) override {
    cluster_.lease_for_scan(stop)->visit(query, visit, stop);
  }

  void visit_keys(const std::string& select, const Rows& keys, const Visitor& visit,
                  Stop stop) override {
    const Cluster::Lease connection = cluster_.lease(stop);
    // A fence on SingleStore cannot see a COMMIT that is still on its way. A checkpoint is
    // therefore read with a lock, which waits for the transaction that wrote it.
    const bool locks = table().name.name == checkpoint_table_name;
    if (locks) connection->run("BEGIN", stop);
    keyed_statements(table(), select + " FROM " + quote_table(table().name), keys,
                     {keys_per_fetch, connection->largest_statement()},
                     [&](const std::string& query) {
                       connection->visit(locks ? query + " FOR UPDATE" : query, visit, stop);
                     });
    if (locks) connection->run("COMMIT", stop);
  }

  // Text is left out, because a column's collation may take different strings for equal.
  std::optional<std::string> comparison(std::size_t column, std::string_view by,
                                        std::string_view encoded) const override {
    const Field& field = table().fields[column];
    if (!sql::is_number_or_date(field.column().type.holds.kind)) return std::nullopt;
    std::string test = fmt::format("{} {} ", quote(field.column().name), by);
    append_literal(test, field.spelling(), encoded);
    return test;
  }

  Cluster& cluster_;
};

// Nothing in the catalog survives an ALTER and yet changes with a DROP, so a table that Rowtide
// makes gets an id in its comment.
constexpr std::string_view identity_prefix = "rowtide:";

std::string identity_in(const std::string& comment) {
  return comment.substr(0, comment.find(' ' + std::string(signature_prefix)));
}

std::vector<TargetTable::Column> described_columns(const CatalogTable& table,
                                                   const Traits& traits) {
  std::vector<TargetTable::Column> columns;
  for (const CatalogColumn& column : table.columns) {
    if (const std::optional<std::string> replaced = replaced_by(column.name)) {
      // A retype was cut short. The column is reported with a type that matches none, so the engine
      // asks for the retype again.
      if (table.column(*replaced) != nullptr) continue;
      columns.push_back({.name = *replaced, .type = {column.name, {.kind = Kind::other}}});
      continue;
    }
    TargetType type = target_type(column.type);
    if (traits.exact_collation.empty() && type.name.starts_with("varbinary") &&
        table.is_indexed(column.name)) {
      type.holds = {};  // A binary key column stands in for text.
    }
    columns.push_back({.name = column.name,
                       .type = std::move(type),
                       .nullable = column.nullable,
                       .has_default = column.default_value || column.counts_itself(),
                       .computed = column.is_computed()});
  }
  return columns;
}

// The target for every server that speaks MySQL's protocol. A Dialect supplies what differs.
class WireTarget final : public Target, TargetCatalog, TableTarget, SchemaEditor {
 public:
  WireTarget(const Endpoint& endpoint, const Dialect& expected) : cluster_(endpoint, expected) {}

  TargetTraits traits() const override {
    return {.has_bulk_writes = true, .has_transactions = true, .reloads_tables = true};
  }
  TargetCatalog& catalog() override { return *this; }
  TableTarget* tables() override { return this; }
  SchemaEditor& schema() override { return *this; }

  std::vector<Check> check_connection(Stop stop) override {
    const std::string name = "connects to a server that takes writes";
    try {
      cluster_.connect(stop);
      return {Check::passed(name)};
    } catch (const Error& error) {
      return {Check::failed(name, error.problem())};
    }
  }

  DatabaseIdentity identify(Stop stop) override { return identify_database(cluster_, stop); }

  TableName place(const TableName& source, const TableName& to) const override {
    return {to.schema.empty() ? cluster_.endpoint().database : to.schema,
            to.name.empty() ? source.name : to.name};
  }

  std::vector<ListedTable> browse(Stop stop) override {
    const Rows rows = cluster_.lease(stop)->query(
        "SELECT TABLE_SCHEMA, TABLE_NAME FROM information_schema.TABLES "
        "WHERE TABLE_TYPE = 'BASE TABLE' AND TABLE_SCHEMA NOT IN "
        "('information_schema', 'mysql', 'performance_schema', 'sys', 'memsql', 'cluster')",
        stop);
    std::vector<ListedTable> tables;
    for (const Row row : rows) {
      tables.push_back({{std::string(row[0].value()), std::string(row[1].value())}});
    }
    return tables;
  }

  std::map<TableName, TargetTable> describe(std::span<const TableName> names, Stop stop) override {
    std::map<TableName, TargetTable> described;
    for (const TableName& name : names) {
      if (name_fault(name.schema, server_traits()) || name_fault(name.name, server_traits()))
        continue;
      const std::optional<CatalogTable> table = read_table(*cluster_.lease(stop), name, stop);
      if (!table) continue;
      const bool has_id = table->comment.starts_with(identity_prefix);
      described[name] = {.identity = has_id ? identity_in(table->comment)
                                            : address_of(cluster_.endpoint().hosts.front()),
                         .columns = described_columns(*table, server_traits()),
                         .signature = signature_in(table->comment)};
    }
    return described;
  }

  TargetType propose_type(const Type& source, Stop /*stop*/) override {
    return target_type(type_for(source));
  }

  TargetType resolve_type(const std::string& name, const Type& /*source*/, Stop /*stop*/) override {
    const ColumnType type = parse_type(name);
    if (type.form != ColumnType::Form::other && type.form != ColumnType::Form::enumeration) {
      return target_type(type);
    }
    throw Error({.code = "mysql.unknown_type",
                 .summary = fmt::format("{} is not a type that Rowtide can give a column.", name),
                 .fix = "Name one such as bigint, decimal(12,2), varchar(100) or longtext. For any "
                        "other, make the table yourself."});
  }

  TargetPlan plan(const TableMapping& mapping, Stop stop) override {
    return plan_table(*cluster_.lease(stop), settings(), mapping, stop);
  }

  void create(const TableMapping& mapping, Stop stop) override {
    const Cluster::Lease connection = cluster_.lease(stop);
    if (has_table(*connection, mapping.table, stop)) return;
    std::string comment = std::string(identity_prefix) + random_id();
    if (!mapping.signature.empty()) comment += ' ' + signed_comment(mapping.signature);
    for (const std::string& statement : creation_statements(*connection, mapping, comment, stop)) {
      connection->run(statement, stop);
    }
  }

  std::string render(const TableMapping& mapping, const Alteration& alteration) const override {
    return sql::script(alter_statements(mapping, alteration, std::nullopt, server_traits()));
  }

  bool can_fill(const MappedColumn& column, std::string_view value) const override {
    std::string scratch;
    const Field field(*column.value_type, plain_column(column.name, parse_type(column.type.name)),
                      server_traits());
    return field.encode(value, scratch).refusal.empty();
  }

  // Runs in a WriteSession, so that fencing waits for it and a rounded value makes it fail.
  void alter(const TableMapping& mapping, const Alteration& alteration, Stop stop) override {
    const auto take_step = [&](TaggedConnection& tagged) {
      const auto table = read_table(tagged.connection(), mapping.table, stop);
      if (alteration.action == Alteration::Action::rekey && table &&
          is_keyed_by(*table, alteration.old_key)) {
        prepare_for_key(tagged, mapping, *table, stop);
      }
      for (const std::string& statement :
           alter_statements(mapping, alteration, table, server_traits())) {
        statement.starts_with("UPDATE") ? tagged.put(statement) : tagged.run(statement);
      }
    };
    WriteSession writes(cluster_, turns_);
    writes.attempt(mapping.owner, {&alteration.column, 1}, take_step, stop);
    writes.commit(stop);
  }

  void fence(const TableMapping& mapping, Stop stop) override {
    fence_sessions(cluster_, mapping.owner, stop);
  }

  std::unique_ptr<TableSession> open_session(const SessionOptions& options) override {
    if (options.is_atomic && !server_traits().spans_databases)
      return make_split_session(cluster_, turns_);
    return std::make_unique<WriteSession>(cluster_, turns_, options.is_atomic);
  }

  std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop stop) override {
    return std::make_unique<TargetReader>(cluster_,
                                          read_destination(*cluster_.lease(stop), mapping, stop));
  }

  std::vector<std::string> release(const std::string& owner, Stop stop) override {
    return Staging(settings(), owner).release(cluster_, stop);
  }

  std::vector<std::string> leftovers(const std::string& owner) const override {
    const Staging staging(settings(), owner);
    if (!staging.is_wanted()) return {};
    return {fmt::format("staging table {}, if it was made. Run: {};", to_string(staging.name()),
                        staging.drop_statement())};
  }

 private:
  const Settings& settings() const { return cluster_.endpoint().settings; }
  const Traits& server_traits() const { return cluster_.dialect().traits(); }

  // Checks that the primary key can be moved. Some servers would turn a NULL in a new key into a
  // zero. Others cannot change a key at all, so there a table that Rowtide made is made again once
  // it is empty, with the same identity.
  void prepare_for_key(TaggedConnection& tagged, const TableMapping& mapping,
                       const CatalogTable& table, Stop stop) const {
    const bool is_remade = !server_traits().gains_unique_keys;
    const Need need{{is_remade ? "DROP" : "ALTER"}, mapping.table};
    const bool is_users_own = is_remade && !table.comment.starts_with(identity_prefix);
    // Rows can be replaced without a key on the table, if slowly.
    if (is_users_own && is_keyed_by(table, {})) return;
    // This comes first, so that a table is not emptied in vain.
    if (is_users_own || !Grants::of(tagged.connection(), stop).cover(need)) {
      throw Error({.code = "mysql.key_is_fixed",
                   .summary = "Its primary key cannot be changed.",
                   .cause = is_users_own
                                ? "That takes a new table, and Rowtide did not make this one."
                                : fmt::format("The user lacks {}.", need.privileges.front())});
    }

    if (!is_remade && mapping.key.empty()) return;
    const std::string in_the_way =
        fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1", quote_table(mapping.table),
                    is_remade ? "1 = 1" : sql::key_has_null(quoting(), mapping));
    if (!tagged.connection().query(in_the_way, stop).empty()) {
      throw Error(refused_value("", "stands in the way of the new key"));
    }
    if (!is_remade) return;
    TableMapping remade = mapping;
    for (const std::size_t key : remade.key) remade.columns[key].nullable = false;
    tagged.run("DROP TABLE " + quote_table(mapping.table));
    for (const std::string& statement :
         creation_statements(tagged.connection(), remade, table.comment, stop)) {
      tagged.run(statement);
    }
  }

  Cluster cluster_;
  EntityTurns turns_;
};

}  // namespace

std::unique_ptr<Target> make_target(const TargetOptions& options, const Dialect& expected) {
  return std::make_unique<WireTarget>(options.endpoint, expected);
}

}  // namespace rowtide::mysql
