#include "connectors/postgres/target/postgres_target.h"

#include <fmt/core.h>

#include <utility>

#include "connectors/postgres/catalog.h"
#include "connectors/postgres/checks.h"
#include "connectors/postgres/database_identity.h"
#include "connectors/postgres/dialect.h"
#include "connectors/postgres/origins.h"
#include "connectors/postgres/target/alterations.h"
#include "connectors/postgres/target/column_types.h"
#include "connectors/postgres/target/deferred_key.h"
#include "connectors/postgres/target/fence.h"
#include "connectors/postgres/target/reader.h"
#include "connectors/postgres/target/schema_objects.h"
#include "connectors/postgres/target/table_plan.h"
#include "connectors/postgres/target/writer.h"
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

class PostgresTarget final : public Target {
 public:
  explicit PostgresTarget(Endpoint endpoint) : endpoint_(std::move(endpoint)) {}

  void mark_writes(const std::string& pipeline) override {
    origins_.emplace(endpoint_, address_, pipeline);
  }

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

  std::optional<TargetTable> describe(const TableName& table, Stop stop) override {
    return describe_target_table(*work_.lease(stop), table, stop);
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
    TargetPlan plan = plan_table(*connection, mapping, stop);
    if (origins_) plan.checks.push_back(Origins::check(*connection, stop));
    return plan;
  }

  void create(const TableMapping& mapping, Stop stop) override {
    const auto connection = work_.lease(stop);
    create_missing(*connection, mapping, stop);
    build_deferred_key(*connection, mapping, stop);
  }

  void defer_key(const TableMapping& mapping, Stop stop) override {
    // Building the key may delete rows, and those deletes would not be marked.
    if (origins_) return;
    defer_primary_key(*work_.lease(stop), mapping, stop);
  }

  std::string render(const TableMapping& mapping, const Alteration& alteration) const override {
    return script(usual_statements(mapping, alteration));
  }

  bool can_fill(const MappedColumn& /*column*/, std::string_view value) const override {
    return !value.contains('\0');
  }

  void alter(const TableMapping& mapping, const Alteration& alteration, Stop stop) override {
    alter_once(*work_.lease(stop), mapping, alteration, stop);
  }

  void fence(const TableMapping& mapping, Stop stop) override {
    fence_writers(*work_.lease(stop), mapping.owner, stop);
  }

  bool has_bulk_writes() const override { return true; }

  std::unique_ptr<Writer> open_writer(const TableMapping& mapping, Stop stop) override {
    return make_writer(origins_ ? origins_->pool() : work_, mapping, origins_.has_value(), stop);
  }

  std::unique_ptr<Writer> open_unmarked_writer(const TableMapping& mapping, Stop stop) override {
    return make_writer(work_, mapping, origins_.has_value(), stop);
  }

  std::unique_ptr<Reader> open_reader(const TableMapping& mapping, Stop stop) override {
    return make_reader(work_, scans_, mapping, stop);
  }

  std::vector<std::string> release(const std::string& /*owner*/, Stop stop) override {
    return origins_ ? origins_->release(*work_.lease(stop), stop) : std::vector<std::string>();
  }

 private:
  Endpoint endpoint_;
  AddressWatch address_;
  ConnectionPool work_{endpoint_, address_, 6};
  ConnectionPool scans_{endpoint_, address_, 2};
  std::optional<Origins> origins_;
};

}  // namespace

std::unique_ptr<Target> make_target(const Endpoint& endpoint) {
  return std::make_unique<PostgresTarget>(endpoint);
}

}  // namespace rowtide::postgres
