#include "connectors/postgres/connector.h"

#include "connectors/postgres/debezium/event_format.h"
#include "connectors/postgres/query.h"
#include "connectors/postgres/source/postgres_source.h"
#include "connectors/postgres/target/postgres_target.h"

namespace rowtide::postgres {
namespace {

using enum SettingSpec::Type;

constexpr std::int64_t day_in_ms = std::int64_t{24} * 60 * 60 * 1000;

std::vector<SettingSpec> security_settings() {
  return {
      {.name = "sslmode",
       .type = choice,
       .help = "Whether to use TLS, and what to verify. Unset, it is PGSSLMODE, or else "
               "verify-ca with an sslrootcert and prefer without.",
       .choices = {"disable", "allow", "prefer", "require", "verify-ca", "verify-full"},
       .label = "TLS mode",
       .section = Section::security},
      {.name = "sslrootcert",
       .type = path,
       .help = "The certificate authorities to trust: PEM, DER, PKCS#12 or JKS.",
       .label = "Certificate authorities",
       .section = Section::security,
       .holds = Holds::certificate},
      {.name = "sslrootpassword",
       .help = "The password of sslrootcert.",
       .secret = true,
       .label = "Password of the authorities",
       .section = Section::security},
      {.name = "sslcrl",
       .type = path,
       .help = "A list of revoked certificates.",
       .label = "Revoked certificates",
       .section = Section::security,
       .holds = Holds::certificate},
      {.name = "sslcert",
       .type = path,
       .help = "The client certificate, or a PKCS#12 or JKS key store.",
       .label = "Client certificate",
       .section = Section::security,
       .holds = Holds::certificate},
      {.name = "sslkey",
       .type = path,
       .help = "The client certificate's private key.",
       .label = "Client key",
       .section = Section::security,
       .holds = Holds::private_key},
      {.name = "sslpassword",
       .help = "The password of that key or store.",
       .secret = true,
       .label = "Password of the key",
       .section = Section::security},
      {.name = "channel_binding",
       .type = choice,
       .help = "Whether SCRAM authentication is bound to the TLS connection.",
       .choices = {"disable", "prefer", "require"},
       .section = Section::security},
  };
}

std::vector<SettingSpec> connection_settings() {
  std::vector<SettingSpec> settings = security_settings();
  const std::initializer_list<SettingSpec> sessions{
      {.name = "target_session_attrs",
       .type = choice,
       .help = "Which of the URL's hosts to accept. Of several, the default is the primary.",
       .choices = {"any", "read-write", "read-only", "primary", "standby"},
       .label = "Hosts to accept"},
      {.name = "application_name",
       .help = "How sessions appear in pg_stat_activity.",
       .default_value = "rowtide"},
      {.name = "options",
       .help = "Command-line options for each session, as in libpq.",
       .label = "Session options"},
      {.name = "connect_timeout",
       .type = duration,
       .help = "How long to wait for each host to accept a connection.",
       .default_value = "10s",
       .min = 100,
       .max = day_in_ms},
      {.name = "query_timeout",
       .type = duration,
       .help = "How long the server may stay silent while Rowtide waits for it.",
       .default_value = "5m",
       .min = 1000,
       .max = day_in_ms},
      {.name = "lock_timeout",
       .type = duration,
       .help = "How long a statement waits for a lock before Rowtide tries again later.",
       .default_value = "30s",
       .min = 100,
       .max = day_in_ms},
      {.name = "max_connections",
       .type = integer,
       .help = "The most connections to keep in pools. They are opened as needed.",
       .default_value = "32",
       .min = 8,
       .max = 1024},
  };
  settings.insert(settings.end(), sessions);
  return settings;
}

std::vector<SettingSpec> source_settings() {
  std::vector<SettingSpec> settings = connection_settings();
  settings.push_back({.name = "publication",
                      .help = "An existing publication, which Rowtide never alters or drops. "
                              "Unset, Rowtide keeps its own, named rowtide_PIPELINE."});
  settings.push_back({.name = "slot",
                      .help = "The name of the replication slot that Rowtide makes. "
                              "Unset, it is rowtide_PIPELINE.",
                      .label = "Replication slot"});
  settings.push_back({.name = "failover",
                      .type = boolean,
                      .help = "Lets standbys keep a copy of the slot, so that a promotion needs "
                              "no resync. It needs PostgreSQL 17.",
                      .default_value = "false"});
  settings.push_back({.name = "extend_publication",
                      .type = boolean,
                      .help = "Lets Rowtide make `publication` if it is missing, and add tables to "
                              "it. It still takes none out, so others may share it.",
                      .default_value = "false"});
  settings.push_back({.name = "start_lsn",
                      .help = "Where the first run takes over `slot` from another reader, such as "
                              "16/B374D848. Use it with `start: now`.",
                      .label = "Start LSN"});
  settings.push_back({.name = "on_stale_offset",
                      .type = choice,
                      .help = "What happens once the slot cannot continue from where Rowtide "
                              "stopped: the tables are copied again, or the pipeline stops.",
                      .default_value = "resync",
                      .choices = {"resync", "stop"}});
  settings.push_back({.name = "list_partitions",
                      .type = boolean,
                      .help = "Whether a wildcard takes each partition as a table, in place of "
                              "the partitioned one.",
                      .default_value = "false"});
  return settings;
}

std::vector<SettingSpec> target_settings() {
  std::vector<SettingSpec> settings = connection_settings();
  settings.push_back({.name = "max_origins",
                      .type = integer,
                      .help = "Under `recursion_protection`: the most writes at once. Each needs a "
                              "replication origin, of which a server has 10 by default.",
                      .default_value = "4",
                      .min = 1,
                      .max = 256});
  return settings;
}

}  // namespace

Connector connector() {
  return {.name = "postgres",
          .title = "PostgreSQL",
          .schemes = {"postgres", "postgresql"},
          .source_settings = source_settings(),
          .target_settings = target_settings(),
          .marks_writes = true,
          .make_source = make_source,
          .make_target = make_target,
          .queries = &query_language(),
          .event_format = &event_format(),
          .offset_at = offset_at,
          .profile = {
              .usual_port = 5432,
              .column_types = {"text", "varchar(255)", "smallint", "integer", "bigint", "numeric",
                               "numeric(18,2)", "real", "double precision", "boolean", "date",
                               "time", "timestamp", "timestamptz", "uuid", "jsonb", "bytea"}}};
}

}  // namespace rowtide::postgres
