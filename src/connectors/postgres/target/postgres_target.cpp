#include "connectors/postgres/target/postgres_target.h"

#include <absl/cleanup/cleanup.h>
#include <fmt/core.h>

#include <map>
#include <optional>
#include <span>

#include "clients/pg/database_identity.h"
#include "connectors/postgres/catalog.h"
#include "connectors/postgres/checks.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/origins.h"
#include "connectors/postgres/target/column_types.h"
#include "connectors/postgres/target/deferred_key.h"
#include "connectors/postgres/target/reader.h"
#include "connectors/postgres/target/schema_objects.h"
#include "connectors/postgres/target/session.h"
#include "connectors/postgres/target/table_plan.h"
#include "connectors/postgres/types.h"

namespace rowtide::postgres {
namespace {

void check_target_session(const Connection& connection, std::vector<Check>& checks) {
  const bool standby = connection.reported("in_hot_standby") == "on";
  std::optional<Problem> read_only;
  if (standby || connection.reported("default_transaction_read_only") == "on") {
    read_only = {.code = "postgres.read_only",
                 .summary = "The target is read-only.",
                 .cause = standby ? "It is a standby." : "default_transaction_read_only is on.",
                 .fix = "Point the URL at a primary server, with a role that may write."};
  }
  checks.push_back(check_that("the server takes writes", read_only));

  const std::string encoding = connection.reported("server_encoding");
  if (encoding == "UTF8") return;
  checks.push_back(Check::warning(
      "the database holds any text",
      {.code = "postgres.encoding",
       .summary = "The target may refuse rows with characters that its encoding lacks.",
       .cause = fmt::format("The target database's encoding is {}.", encoding),
       .fix = "Use a database whose encoding is UTF8."}));
}

class PostgresTarget final : public Target, TargetCatalog, TableTarget, SchemaEditor {
 public:
  explicit PostgresTarget(const TargetOptions& options)
      : endpoint_(options.endpoint), may_keep_foreign_keys_(options.may_keep_foreign_keys) {
    if (options.marks_writes) origins_.emplace(endpoint_, address_, options.pipeline);
  }

  TargetTraits traits() const override {
    return {.has_bulk_writes = true,
            .has_transactions = true,
            .reloads_tables = true,
            .describes_in_bulk = true};
  }
  TargetCatalog& catalog() override { return *this; }
  TableTarget* tables() override { return this; }
  SchemaEditor& schema() override { return *this; }

  std::vector<Check> check_connection(Stop stop) override {
    return check_connecting(endpoint_, check_target_session, stop);
  }

  DatabaseIdentity identify(Stop stop) override {
    return identify_database(*work_.lease(stop), stop);
  }

  TableName place(const TableName& source, const TableName& to) const override {
    const std::string& schema = to.schema.empty() ? source.schema : to.schema;
    return {schema.empty() ? "public" : schema, to.name.empty() ? source.name : to.name};
  }

  std::vector<ListedTable> browse(Stop stop) override {
    return read_table_list(*work_.lease(stop), Partitions::as_one, stop);
  }

  std::map<TableName, TargetTable> describe(std::span<const TableName> tables, Stop stop) override {
    std::map<TableName, TargetTable> described;
    for (const FactReader::Facts& facts : facts_.read(*work_.lease(stop), tables, stop))
      described[facts->relation.name] = describe_target_table(facts);
    return described;
  }

  TargetType propose_type(const Type& source, Stop stop) override {
    return propose_column_type(work_, source, stop);
  }

  TargetType resolve_type(const std::string& name, const Type& source, Stop stop) override {
    // The source's own type may be one that create() has yet to make.
    if (source.system == system_name && name == source.native) return propose_type(source, stop);
    return resolve_column_type(*work_.lease(stop), name, source, stop);
  }

  TargetPlan plan(const TableMapping& mapping, Stop stop) override {
    const auto connection = work_.lease(stop);
    const FactReader::Facts facts = facts_.find(*connection, mapping.table, stop);
    TargetPlan plan = plan_table(*connection, mapping, facts.get(), stop);
    if (origins_) plan.checks.push_back(Origins::check(*connection, stop));
    return plan;
  }

  void create(const TableMapping& mapping, Stop stop) override {
    const auto connection = work_.lease(stop);
    const FactReader::Facts facts = facts_.find(*connection, mapping.table, stop);
    if (facts && !facts->is_key_deferred &&
        plan_creation(*connection, mapping, /*table_exists=*/true, stop).statements.empty())
      return;
    const absl::Cleanup forget = [&] { facts_.forget(mapping.table); };
    create_missing(*connection, mapping, stop);
    build_deferred_key(*connection, mapping, stop);
  }

  void defer_key(const TableMapping& mapping, Stop stop) override {
    // Building the key may delete rows, and those deletes would not be marked.
    if (origins_ || mapping.key.empty()) return;
    const absl::Cleanup forget = [&] { facts_.forget(mapping.table); };
    defer_primary_key(*work_.lease(stop), mapping, stop);
  }

  std::string render(const TableMapping& mapping, const Alteration& alteration) const override {
    return script(usual_statements(mapping, alteration));
  }

  bool can_fill(const MappedColumn& /*column*/, std::string_view value) const override {
    return !value.contains('\0');
  }

  void alter(const TableMapping& mapping, const Alteration& alteration, Stop stop) override {
    const absl::Cleanup forget = [&] { facts_.forget(mapping.table); };
    alter_once(*work_.lease(stop), mapping, alteration, stop);
  }

  void fence(const TableMapping& mapping, Stop stop) override {
    fence_writers(*work_.lease(stop), mapping.owner, stop);
  }

  std::unique_ptr<TableSession> open_session(const SessionOptions& options) override {
    const auto find = [this](const TableMapping& mapping, Stop stop) {
      return destination(mapping, stop);
    };
    return std::make_unique<WriteSession>(
        options.is_marked && origins_ ? origins_->pool() : work_, find,
        WriteSession::Terms{.is_atomic = options.is_atomic,
                            .shares_pool = !options.is_marked || !origins_,
                            .gives_way = origins_.has_value(),
                            .may_keep_foreign_keys = may_keep_foreign_keys_});
  }

  std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop stop) override {
    return make_reader(work_, scans_, mapping, destination(mapping, stop));
  }

  std::vector<std::string> release(const std::string& /*owner*/, Stop stop) override {
    return origins_ ? origins_->release(*work_.lease(stop), stop) : std::vector<std::string>();
  }

  std::vector<std::string> leftovers(const std::string& /*owner*/) const override {
    return origins_ ? origins_->leftovers() : std::vector<std::string>();
  }

 private:
  Destination destination(const TableMapping& mapping, Stop stop) {
    return find_destination(facts_, *work_.lease(stop), mapping, stop);
  }

  Endpoint endpoint_;
  const bool may_keep_foreign_keys_;
  FactReader facts_{may_keep_foreign_keys_};
  AddressWatch address_;
  ConnectionPool work_{endpoint_, address_, 6};
  ConnectionPool scans_{endpoint_, address_, 2};
  std::optional<Origins> origins_;  // Present if the target marks its writes.
};

}  // namespace

std::unique_ptr<Target> make_target(const TargetOptions& options) {
  return std::make_unique<PostgresTarget>(options);
}

}  // namespace rowtide::postgres
