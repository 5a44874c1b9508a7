#include "clients/mysql/target/wire_target.h"

#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <mutex>

#include "base/random_id.h"
#include "clients/mysql/database_identity.h"
#include "clients/mysql/errors.h"
#include "clients/mysql/field.h"
#include "clients/mysql/grants.h"
#include "clients/mysql/target/alteration.h"
#include "clients/mysql/target/column_checks.h"
#include "clients/mysql/target/ddl.h"
#include "clients/mysql/target/reader.h"
#include "clients/mysql/target/session.h"
#include "clients/mysql/target/staging.h"
#include "clients/mysql/target/table_plan.h"
#include "clients/mysql/target/writer.h"
#include "sdk/signature.h"
#include "sdk/sql/text.h"

namespace rowtide::mysql {
namespace {

// The catalog has nothing that outlives an ALTER and not a DROP, so a table that Rowtide makes gets
// an id in its comment.
constexpr std::string_view identity_prefix = "rowtide:";

std::string identity_in(const std::string& comment) {
  return comment.substr(0, comment.find(' ' + std::string(signature_prefix)));
}

std::vector<TargetTable::Column> described_columns(const CatalogTable& table,
                                                   const Traits& traits) {
  std::vector<TargetTable::Column> columns;
  for (const CatalogColumn& column : table.columns) {
    if (const std::optional<std::string> replaced = replaced_by(column.name)) {
      // A retype was cut short. No type is the one wanted, so the engine asks for it again.
      if (table.column(*replaced) != nullptr) continue;
      columns.push_back({.name = *replaced, .type = {column.name, {.kind = Kind::other}}});
      continue;
    }
    TargetType type = target_type(column.type);
    if (traits.exact_collation.empty() && type.name.starts_with("varbinary") &&
        table.is_indexed(column.name)) {
      type.holds = {};  // It stands in for text, of any type's values.
    }
    columns.push_back({.name = column.name,
                       .type = std::move(type),
                       .nullable = column.nullable,
                       .has_default = column.default_value || column.counts_itself(),
                       .computed = column.is_computed()});
  }
  return columns;
}

class WireTarget final : public Target {
 public:
  WireTarget(const Endpoint& endpoint, const Dialect& expected) : cluster_(endpoint, expected) {}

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

  std::optional<TargetTable> describe(const TableName& name, Stop stop) override {
    if (name_fault(name.schema, traits()) || name_fault(name.name, traits())) return std::nullopt;
    const std::optional<CatalogTable> table = read_table(*cluster_.lease(stop), name, stop);
    if (!table) return std::nullopt;
    const bool is_marked = table->comment.starts_with(identity_prefix);
    return TargetTable{.identity = is_marked ? identity_in(table->comment)
                                             : address_of(cluster_.endpoint().hosts.front()),
                       .columns = described_columns(*table, traits()),
                       .signature = signature_in(table->comment)};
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
    return sql::script(alter_statements(mapping, alteration, std::nullopt, traits()));
  }

  bool can_fill(const MappedColumn& column, std::string_view value) const override {
    std::string scratch;
    const Field field(column.value_type, plain_column(column.name, parse_type(column.type.name)),
                      traits());
    return field.encode(value, scratch).refusal.empty();
  }

  // In a write session, so that a successor waits for it, and a rounded value stops it.
  void alter(const TableMapping& mapping, const Alteration& alteration, Stop stop) override {
    const auto take_step = [&](WriteSession& session) {
      const auto table = read_table(session.connection(), mapping.table, stop);
      if (alteration.action == Alteration::Action::rekey && table &&
          has_primary_key(*table, alteration.old_key)) {
        prepare_for_key(session, mapping, *table, stop);
      }
      for (const std::string& statement : alter_statements(mapping, alteration, table, traits())) {
        statement.starts_with("UPDATE") ? session.put(statement) : void(session.run(statement));
      }
    };
    WriteSession::with(cluster_, mapping.owner, {&alteration.column, 1}, take_step, stop);
  }

  void fence(const TableMapping& mapping, Stop stop) override {
    fence_sessions(cluster_, mapping.owner, stop);
  }

  bool has_bulk_writes() const override { return true; }

  std::unique_ptr<Writer> open_writer(const TableMapping& mapping, Stop stop) override {
    return make_writer(cluster_, turns_of(mapping.owner), mapping, stop);
  }

  std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop stop) override {
    return make_reader(cluster_, mapping, stop);
  }

  std::vector<std::string> release(const std::string& owner, Stop stop) override {
    return Staging(settings(), owner).release(cluster_, stop);
  }

 private:
  const Settings& settings() const { return cluster_.endpoint().settings; }
  const Traits& traits() const { return cluster_.dialect().traits(); }

  // Some servers would make a NULL in a key into a zero. Others cannot change a key at all, so
  // there a table of Rowtide's own is made again once it is empty, with the same identity.
  void prepare_for_key(WriteSession& session, const TableMapping& mapping,
                       const CatalogTable& table, Stop stop) const {
    const bool is_remade = !traits().gains_unique_keys;
    const Need need{{is_remade ? "DROP" : "ALTER"}, mapping.table};
    const bool is_users_own = is_remade && !table.comment.starts_with(identity_prefix);
    // This comes first, so that a table is not emptied in vain.
    if (is_users_own || !Grants::of(session.connection(), stop).cover(need)) {
      throw Error({.code = "mysql.key_is_fixed",
                   .summary = "Its primary key cannot be changed.",
                   .cause = is_users_own
                                ? "That takes a new table, and Rowtide did not make this one."
                                : fmt::format("The user lacks {}.", need.privileges.front())});
    }
    const auto is_null = [&](std::size_t key) {
      return quote(mapping.columns[key].name) + " IS NULL";
    };
    const std::string in_the_way =
        fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1", quote_table(mapping.table),
                    is_remade ? "1 = 1" : sql::list(mapping.key, is_null, " OR "));
    if (!session.connection().query(in_the_way, stop).empty()) {
      throw Error(refused_value("", "stands in the way of the new key"));
    }
    if (!is_remade) return;
    TableMapping remade = mapping;
    for (const std::size_t key : remade.key) remade.columns[key].nullable = false;
    session.run("DROP TABLE " + quote_table(mapping.table));
    for (const std::string& statement :
         creation_statements(session.connection(), remade, table.comment, stop)) {
      session.run(statement);
    }
  }

  Pool<Turn>& turns_of(const std::string& owner) {
    const std::lock_guard lock(mutex_);
    return turns_.try_emplace(owner, 1, [](Stop) { return std::make_unique<Turn>(); })
        .first->second;
  }

  Cluster cluster_;
  std::mutex mutex_;
  std::map<std::string, Pool<Turn>> turns_;
};

}  // namespace

std::unique_ptr<Target> make_target(const Endpoint& endpoint, const Dialect& expected) {
  return std::make_unique<WireTarget>(endpoint, expected);
}

}  // namespace rowtide::mysql
