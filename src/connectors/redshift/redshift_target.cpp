#include "connectors/redshift/redshift_target.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <utility>

#include "base/mutex.h"
#include "connectors/redshift/ddl.h"
#include "connectors/redshift/field.h"
#include "connectors/redshift/preflight.h"
#include "connectors/redshift/quoting.h"
#include "connectors/redshift/session.h"
#include "connectors/redshift/statements.h"
#include "connectors/redshift/table_plan.h"
#include "connectors/redshift/warehouse.h"
#include "sdk/sql/bounds.h"
#include "sdk/sql/reader.h"
#include "sdk/sql/statements.h"
#include "sdk/sql/text.h"
#include "sdk/table_mapping.h"

namespace rowtide::redshift {
namespace {

constexpr std::size_t key_bytes_per_fetch = 4'000'000;

class TargetReader final : public sql::FieldReader<Destination> {
 public:
  TargetReader(Warehouse& warehouse, const TableMapping& mapping)
      : FieldReader(Destination(mapping)), warehouse_(warehouse) {}

  std::string describe(std::string_view address) const override {
    std::vector<std::string> names;
    for (const std::size_t column : table().key) names.push_back(table().fields[column].name);
    return sql::describe_address(address, names);
  }

 private:
  bool finds_nothing(const std::string& query, Stop stop) override {
    return warehouse_.lease(stop)->run(query, stop).empty();
  }

  void visit_scan(const std::string& query, const Visitor& visit, Stop stop) override {
    warehouse_.lease_for_scan(stop)->visit_rows(query, visit, stop);
  }

  void visit_keys(const std::string& select, const Rows& keys, const Visitor& visit,
                  Stop stop) override {
    for (std::size_t first = 0; first < keys.size();) {
      const Rows some = keys.slice(first, fetchable(keys, first));
      warehouse_.lease(stop)->visit_rows(select + ' ' + from_keys(table(), some), visit, stop);
      first += some.size();
    }
  }

  // Text is left out, because Redshift takes strings that differ in trailing spaces for equal.
  std::optional<std::string> comparison(std::size_t column, std::string_view by,
                                        std::string_view encoded) const override {
    const Field& field = table().fields[column];
    if (!sql::is_number_or_date(field.type.kind)) return std::nullopt;
    return fmt::format("{} {} {}", quote(field.name), by, field.sql_value(encoded));
  }

  // How many keys, from `first` on, one query can name.
  static std::size_t fetchable(const Rows& keys, std::size_t first) {
    const std::size_t most = std::min(keys.size() - first, keys_per_fetch);
    std::size_t count = 0;
    for (std::size_t bytes = 0; bytes < key_bytes_per_fetch && count < most; ++count) {
      for (const Cell cell : keys[first + count]) bytes += cell.value().size();
    }
    return count;
  }

  Warehouse& warehouse_;
};

// Refuses a new key that is NULL in some row, because no write or delete could then reach that row.
void require_whole_keys(Connection& connection, const TableMapping& mapping, Stop stop) {
  const std::string find =
      fmt::format("SELECT 1 FROM {} WHERE {} LIMIT 1", quote_table(mapping.table),
                  sql::key_has_null(quoting(), mapping));
  if (connection.run(find, stop).empty()) return;
  throw Error({.code = "redshift.row_refused",
               .summary = "A row of the table has no value for the new key.",
               .retry = Retry::without_row});
}

class RedshiftTarget final : public Target, TargetCatalog, TableTarget, SchemaEditor {
 public:
  explicit RedshiftTarget(const Endpoint& endpoint) : warehouse_(endpoint) {}

  TargetTraits traits() const override {
    return {.least_interval = settings().duration("commit_interval"),
            .has_bulk_writes = !settings().text("s3_bucket").empty(),
            .has_transactions = true,
            .reloads_tables = true};
  }
  TargetCatalog& catalog() override { return *this; }
  TableTarget* tables() override { return this; }
  SchemaEditor& schema() override { return *this; }

  std::vector<Check> check_connection(Stop stop) override {
    return check_warehouse(warehouse_, stop);
  }

  DatabaseIdentity identify(Stop stop) override {
    return identify_database(*warehouse_.lease(stop), stop);
  }

  TableName place(const TableName& source, const TableName& to) const override {
    const std::string& schema = to.schema.empty() ? source.schema : to.schema;
    return {folded(schema.empty() ? "public" : schema),
            folded(to.name.empty() ? source.name : to.name)};
  }

  std::string place_column(const std::string& name) const override { return folded(name); }

  std::vector<ListedTable> browse(Stop stop) override {
    const Result found = warehouse_.lease(stop)->run(
        "SELECT table_schema, table_name FROM svv_tables WHERE table_type = 'BASE TABLE'", stop);
    std::vector<ListedTable> tables;
    for (const Record row : found) {
      const std::string schema = row.text(0);
      if (schema.starts_with("pg_") || schema == "information_schema") continue;
      tables.push_back({{schema, row.text(1)}});
    }
    return tables;
  }

  std::map<TableName, TargetTable> describe(std::span<const TableName> names, Stop stop) override {
    const Warehouse::Lease connection = warehouse_.lease(stop);
    std::map<TableName, TargetTable> described;
    for (const TableName& name : names) {
      const std::optional<CatalogTable> table = read_table(*connection, name, stop);
      if (table) described[name] = describe_found(*connection, *table, stop);
    }
    return described;
  }

  TargetType propose_type(const Type& source, Stop /*stop*/) override {
    return target_type(type_for(source), widens());
  }

  TargetType resolve_type(const std::string& name, const Type& /*source*/, Stop /*stop*/) override {
    const ColumnType type = parse_type(name);
    if (type.kind != Kind::other) return target_type(type, widens());
    throw Error({.code = "redshift.unknown_type",
                 .summary = fmt::format("{} is not a type that Rowtide can give a column.", name),
                 .fix = "Name one such as bigint, numeric(12,2), varchar(100) or super. For any "
                        "other, make the table yourself."});
  }

  TargetPlan plan(const TableMapping& mapping, Stop stop) override {
    return plan_table(*warehouse_.lease(stop), settings(), mapping, stop);
  }

  void create(const TableMapping& mapping, Stop stop) override {
    // One turn for all tables, which may share a new schema.
    const Warehouse::Turn turn = warehouse_.take_turn({}, stop);
    const auto create_missing = [&] {
      const Warehouse::Lease connection = warehouse_.lease(stop);
      for (const auto& statement : creation_statements(*connection, settings(), mapping, stop)) {
        connection->run(statement, stop);
      }
    };
    try {
      create_missing();
    } catch (const ServerError&) {
      // Another pipeline may have been first.
      if (!find_table(*warehouse_.lease(stop), mapping.table, stop)) throw;
      create_missing();
    }
  }

  std::string render(const TableMapping& mapping, const Alteration& alteration) const override {
    return sql::script(alter_statements(mapping, alteration, usual_primary_key(mapping)));
  }

  // A value that needs a wider varchar is left to a copy, whose writer widens the column.
  bool can_fill(const MappedColumn& column, std::string_view value) const override {
    const Field field(column);
    std::string scratch;
    const Encoded encoded = field.encode(value, scratch);
    return encoded.refusal.empty() && (!field.type.is_varchar() ||
                                       std::cmp_less_equal(encoded.value.size(), field.type.bytes));
  }

  void alter(const TableMapping& mapping, const Alteration& alteration, Stop stop) override {
    const Warehouse::Turn turn = warehouse_.take_turn(mapping.table, stop);
    const Warehouse::Lease connection = warehouse_.lease(stop);
    const CatalogTable table =
        read_table(*connection, mapping.table, stop).value_or(CatalogTable{});
    if (alteration.action == Alteration::Action::rekey && !mapping.key.empty())
      require_whole_keys(*connection, mapping, stop);
    if (is_done(alteration, table)) return;
    for (const std::string& statement : alter_statements(mapping, alteration, table.primary_key)) {
      connection->run(statement, stop);
    }
  }

  // A write lands only by its COMMIT, and holds a lock on the table until then, so this waits for
  // the lock. An APPEND cannot land once its staging table has been dropped.
  void fence(const TableMapping& mapping, Stop stop) override {
    const Warehouse::Turn turn = warehouse_.take_turn(mapping.table, stop);
    release(mapping.owner, stop);
    const bool is_patient = begin_fence(mapping.owner);
    Fenced outcome = Fenced::in_vain;
    const absl::Cleanup at_last = [&] { end_fence(mapping.owner, outcome, is_patient); };
    await_lock(mapping.table, std::chrono::seconds(is_patient ? 0 : 1), stop);
    outcome = Fenced::well;
  }

  std::unique_ptr<TableSession> open_session(const SessionOptions& options) override {
    return std::make_unique<WriteSession>(warehouse_, options.is_atomic);
  }

  std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop /*stop*/) override {
    return std::make_unique<TargetReader>(warehouse_, mapping);
  }

  std::vector<std::string> release(const std::string& owner, Stop stop) override {
    const TableName table = append_table(settings(), owner);
    if (table.schema.empty()) return {};
    const Warehouse::Lease connection = warehouse_.lease(stop);
    if (!find_table(*connection, table, stop)) return {};
    connection->run("DROP TABLE IF EXISTS " + quote_table(table), stop);
    return {"staging table " + to_string(table)};
  }

  std::vector<std::string> leftovers(const std::string& owner) const override {
    const TableName table = append_table(settings(), owner);
    if (table.schema.empty()) return {};
    return {fmt::format("staging table {}, if it was made. Run: DROP TABLE IF EXISTS {};",
                        to_string(table), quote_table(table))};
  }

 private:
  enum class Fenced : std::uint8_t { well, in_vain };

  const Settings& settings() const { return warehouse_.settings(); }
  bool widens() const { return settings().flag("widen_columns"); }

  // Returns whether this fence may wait long. On a busy table it must, to outwait the readers, but
  // each such wait keeps a connection from the free tables. A first fence has the most places,
  // because verify gets only one try and opens three tables at a time. One that follows a good
  // fence is brief, which soon tells the user who holds the lock.
  bool begin_fence(const std::string& owner) {
    const Lock lock(mutex_);
    const auto last = fences_.find(owner);
    int places = 3;
    if (last != fences_.end()) places = last->second == Fenced::in_vain ? 1 : 0;
    if (patient_fences_ >= places) return false;
    ++patient_fences_;
    return true;
  }

  void end_fence(const std::string& owner, Fenced outcome, bool was_patient) {
    const Lock lock(mutex_);
    fences_[owner] = outcome;
    if (was_patient) --patient_fences_;
  }

  // Takes the table's lock and lets it go. With a zero `limit`, it waits up to `lock_timeout`.
  void await_lock(const TableName& table, std::chrono::milliseconds limit, Stop stop) {
    const Warehouse::Lease connection = warehouse_.lease(stop);
    if (!find_table(*connection, table, stop)) return;
    connection->run("BEGIN", stop);
    LockWatch watch(warehouse_.endpoint(), *connection, table, "lock_timeout");
    watch.limit_lock_waits(limit);
    watch.run("LOCK " + quote_table(table), stop);
    connection->run("ROLLBACK", stop);
  }

  TargetTable describe_found(Connection& connection, const CatalogTable& table, Stop stop) const {
    const Endpoint& endpoint = warehouse_.endpoint();
    TargetTable described{fmt::format("{}/{}/{}", sql::list(endpoint.hosts, &Host::name),
                                      endpoint.database, table.id)};
    described.signature = signature_in(
        connection.select(fmt::format("obj_description({}, 'pg_class')", table.id), stop));
    if (table.columns.empty()) return described;  // plan() names the grant that is missing.

    described.columns.emplace();
    for (const CatalogColumn& column : table.columns) {
      const bool grows = widens() && !table.primary_key.has(column.name);
      described.columns->push_back({.name = column.name,
                                    .type = target_type(column.type, grows),
                                    .nullable = column.nullable,
                                    .has_default = column.has_default,
                                    .computed = column.is_identity});
    }
    return described;
  }

  Warehouse warehouse_;
  Mutex mutex_;
  std::map<std::string, Fenced> fences_ GUARDED_BY(mutex_);  // By TableMapping::owner.
  int patient_fences_ GUARDED_BY(mutex_) = 0;
};

}  // namespace

std::unique_ptr<Target> make_target(const TargetOptions& options) {
  return std::make_unique<RedshiftTarget>(options.endpoint);
}

}  // namespace rowtide::redshift
