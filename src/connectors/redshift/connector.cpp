#include "connectors/redshift/connector.h"

#include <fmt/core.h>

#include "clients/s3/settings.h"
#include "connectors/redshift/connection.h"
#include "connectors/redshift/quoting.h"
#include "connectors/redshift/redshift_target.h"
#include "sdk/query.h"
#include "sdk/sql/screening.h"
#include "sdk/sql/statements.h"

namespace rowtide::redshift {
namespace {

QueryResult run_query(const Endpoint& endpoint, const Query& query, Stop stop) {
  const sql::ScreenedQuery screened = sql::screen_query(
      query.text, {.backslashes = true,
                   .dollar_quotes = true,
                   .first_words = {"select", "with", "show", "explain"},
                   .refused_words = {"into"},
                   .refused_functions = {"pg_cancel_backend", "pg_terminate_backend", "set_config",
                                         "reboot_cluster", "change_query_priority",
                                         "change_session_priority", "change_user_priority"}});
  return Connection(endpoint, stop).read_only(screened.statement, query, stop);
}

constexpr QueryLanguage query_language{
    "SQL", [](const TableName& table) { return sql::sample_query(quoting(), table); }, run_query};

using SettingType = SettingSpec::Type;

SettingSpec period(std::string_view name, std::string_view usual, std::int64_t least_ms,
                   std::string_view help) {
  constexpr std::int64_t one_day = 86'400'000;
  return {name, SettingType::duration, help, usual, {}, least_ms, one_day};
}

SettingSpec amount(std::string_view name, std::string_view usual, std::int64_t most,
                   std::string_view help) {
  return {name, SettingType::integer, help, usual, {}, 1, most};
}

SettingSpec toggle(std::string_view name, std::string_view usual, std::string_view help) {
  return {name, SettingType::boolean, help, usual};
}

std::vector<SettingSpec> connection_settings() {
  return {
      {.name = "sslmode",
       .type = SettingType::choice,
       .help = "Whether to use TLS, and what to verify. Unset, it is verify-full, or require on "
               "loopback.",
       .choices = {"disable", "prefer", "require", "verify-ca", "verify-full"},
       .label = "TLS mode",
       .section = Section::security},
      {.name = "sslrootcert",
       .type = SettingType::path,
       .help = "The certificate authorities to trust, in place of the system's.",
       .label = "Certificate authorities",
       .section = Section::security,
       .holds = Holds::certificate},
      {.name = "sslcrl",
       .type = SettingType::path,
       .help = "A list of revoked certificates.",
       .label = "Revoked certificates",
       .section = Section::security,
       .holds = Holds::certificate},
      {.name = "application_name",
       .help = "How sessions appear in the connection log.",
       .default_value = "rowtide"},
      period("connect_timeout", "10s", 100, "How long the server may take to let Rowtide in."),
      period("query_timeout", "30m", 1000, "How long the server may stay silent in a statement."),
      period("lock_timeout", "30s", 1000, "How long an entity that starts waits for its table."),
      amount("max_connections", "8", 500, "The size of the pool. Scans take up to 4 more."),
  };
}

std::vector<SettingSpec> write_settings() {
  return {
      {.name = "iam_role",
       .help = "The role that COPY reads S3 as: an ARN, or `default`. Unset, COPY is given "
               "Rowtide's own credentials.",
       .label = "IAM role for COPY",
       .section = Section::base},
      amount("slices", "4", 1024, "How many files a large load is cut into."),
      amount("slice_from_rows", "200000", 10'000'000, "A load is large from this many rows."),
      {.name = "slice_from_bytes",
       .type = SettingType::size,
       .help = "A load is also large from this size, before compression.",
       .default_value = "100MB",
       .min = 1},
      toggle("compupdate", "false", "COPY's COMPUPDATE."),
      toggle("statupdate", "false", "COPY's STATUPDATE."),
      {.name = "staging_schema",
       .help = "The schema for the staging tables of bulk loads. Unset, they are temporary."},
      toggle("alter_table_append", "false",
             "Whether a bulk load of new rows alone is moved by ALTER TABLE APPEND. It needs "
             "staging_schema."),
      toggle("widen_columns", "true", "Whether a varchar column grows when a value needs it."),
      period("commit_interval", "10s", 0, "How long live changes gather after each write."),
      period("slow_commit_warning", "5s", 1, "Applying a staged batch for longer is a warning."),
      toggle("lock_diagnostics", "true", "Whether that warning lists the locks on the table."),
      amount("lock_diagnostics_rows", "10", 1000, "The most locks that it lists."),
  };
}

std::vector<SettingSpec> table_settings() {
  return {
      {.name = "dist_style",
       .type = SettingType::choice,
       .help = "How a new table's rows are spread over the nodes. With dist_key, auto means key.",
       .default_value = "auto",
       .choices = {"auto", "even", "all", "key"},
       .label = "Distribution style",
       .section = Section::base},
      {.name = "dist_key",
       .help = "The target column that a new table is distributed by.",
       .label = "Distribution key",
       .section = Section::base,
       .holds = Holds::columns},
      {.name = "sort_key",
       .type = SettingType::text_list,
       .help = "The target columns that a new table is sorted by.",
       .section = Section::base,
       .holds = Holds::columns},
  };
}

}  // namespace

Connector connector() {
  std::vector<SettingSpec> settings = connection_settings();
  for (const auto& more : {s3::bucket_settings(), write_settings()}) {
    settings.insert(settings.end(), more.begin(), more.end());
  }
  return {.name = "redshift",
          .title = "Amazon Redshift",
          .schemes = {"redshift"},
          .target_settings = std::move(settings),
          .table_settings = table_settings(),
          .make_target = make_target,
          .queries = &query_language,
          .profile = {
              .usual_port = 5439,
              .column_types = {"varchar(256)", "varchar(65535)", "smallint", "integer", "bigint",
                               "numeric(18,2)", "real", "double precision", "boolean", "date",
                               "time", "timestamp", "timestamptz", "super", "varbyte"}}};
}

}  // namespace rowtide::redshift
