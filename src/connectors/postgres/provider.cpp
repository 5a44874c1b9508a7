#include "connectors/postgres/provider.h"

#include <fmt/core.h>

#include <array>

#include "connectors/postgres/dialect.h"
#include "sdk/sql/text.h"

namespace rowtide::postgres {

struct Provider::Service {
  std::string_view sign;  // A condition that holds on its servers.
  std::string_view administrator;
  std::string_view settings_place;  // Follows "Raise max_wal_senders".
  std::string_view logical_decoding;
  // A format of the role's quoted name. It is a whole fix unless it ends in a semicolon.
  std::string_view replication;
};

namespace {

// The server belongs to the first service whose sign holds.
constexpr auto services = std::to_array<Provider::Service>({
    {.sign = "to_regrole('rds_superuser') IS NOT NULL AND "
             "EXISTS (SELECT FROM pg_proc WHERE proname = 'aurora_version')",
     .administrator = "the master user of Amazon Aurora",
     .settings_place = "in the DB cluster parameter group, and reboot the writer instance",
     .logical_decoding =
         "On Amazon Aurora, set rds.logical_replication to 1 in a custom DB cluster "
         "parameter group, and reboot the writer instance.",
     .replication = "GRANT rds_replication TO {};"},
    {.sign = "to_regrole('rds_superuser') IS NOT NULL OR "
             "current_setting('rds.logical_replication', true) IS NOT NULL",
     .administrator = "the master user of Amazon RDS",
     .settings_place = "in the DB parameter group, and reboot the instance",
     .logical_decoding = "On Amazon RDS, set rds.logical_replication to 1 in a custom DB parameter "
                         "group, and reboot the instance.",
     .replication = "GRANT rds_replication TO {};"},
    {.sign = "to_regrole('cloudsqlsuperuser') IS NOT NULL OR "
             "current_setting('cloudsql.logical_decoding', true) IS NOT NULL",
     .administrator = "a member of cloudsqlsuperuser on Cloud SQL",
     .settings_place = "in the instance's database flags, which restarts it",
     .logical_decoding = "On Cloud SQL, set the instance's flag cloudsql.logical_decoding to on, "
                         "which restarts it.",
     .replication = "ALTER USER {} WITH REPLICATION;"},
    {.sign = "to_regrole('azure_pg_admin') IS NOT NULL OR "
             "current_setting('azure.extensions', true) IS NOT NULL",
     .administrator = "the server's administrator on Azure, a member of azure_pg_admin",
     .settings_place = "under Server parameters in the Azure portal, and restart the server",
     .logical_decoding =
         "On Azure, set wal_level to logical under Server parameters in the portal, "
         "and restart the server.",
     .replication = "ALTER USER {} WITH REPLICATION;"},
    {.sign = "to_regrole('supabase_admin') IS NOT NULL",
     .administrator = "postgres on Supabase",
     .settings_place = "with `supabase postgres-config update`",
     .logical_decoding = "Supabase projects come with wal_level at logical. If this one does not, "
                         "ask Supabase's support to restore it.",
     .replication = "On Supabase, use the direct connection as postgres, which has the right. Or, "
                    "as postgres, create a role with LOGIN and REPLICATION in place of {}."},
    {.sign = "to_regrole('neon_superuser') IS NOT NULL OR "
             "current_setting('neon.tenant_id', true) IS NOT NULL",
     .administrator = "a member of neon_superuser on Neon",
     .settings_place = "through Neon's support",
     .logical_decoding = "In the Neon Console, enable Logical Replication under the project's "
                         "Settings, which restarts its computes.",
     .replication = "On Neon, only a role made in the Console, CLI or API joins neon_superuser and "
                    "has the right. Use one of those in place of {}."},
    {.sign = "true",
     .administrator = "a superuser",
     .settings_place = "and restart the server",
     .logical_decoding = "As a superuser, and before a restart of the server, run: "
                         "ALTER SYSTEM SET wal_level = logical;",
     .replication = "ALTER ROLE {} REPLICATION;"},
});

}  // namespace

Provider::Provider(Connection& connection, Stop stop) : service_(services.data()) {
  const Result signs = connection.run("SELECT " + sql::list(services, &Service::sign), stop);
  for (int field = 0; !signs.front().flag(field); ++field) ++service_;
}

std::string Provider::enable_logical_decoding() const {
  return std::string(service_->logical_decoding);
}

std::string Provider::allow_replication(const std::string& role) const {
  const std::string fix = fmt::format(fmt::runtime(service_->replication), quote(role));
  return fix.ends_with(';') ? run_as_administrator(fix) : fix;
}

std::string Provider::raise_limit(std::string_view setting) const {
  return fmt::format("raise {} {}.", setting, service_->settings_place);
}

std::string Provider::run_as_administrator(std::string_view script) const {
  return run_as(service_->administrator, script);
}

}  // namespace rowtide::postgres
