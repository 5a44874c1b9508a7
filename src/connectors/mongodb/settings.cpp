#include "connectors/mongodb/settings.h"

namespace rowtide::mongodb {
namespace {

constexpr std::int64_t an_hour_in_milliseconds = 3'600'000;

std::vector<SettingSpec> tls_settings() {
  using enum SettingSpec::Type;
  return {
      {.name = "tls",
       .type = boolean,
       .help = "Encrypt connections. On by itself for mongodb+srv and when a TLS file is given.",
       .aliases = {"ssl"},
       .label = "Use TLS",
       .section = Section::security},
      {.name = "tls_ca_file",
       .type = path,
       .help = "The authorities to trust, in PEM form, in place of the system's.",
       .aliases = {"tlsCAFile"},
       .label = "Certificate authorities",
       .section = Section::security,
       .holds = Holds::certificate},
      {.name = "tls_certificate_key_file",
       .type = path,
       .help = "The client's certificate and its key, in one PEM file.",
       .aliases = {"tlsCertificateKeyFile"},
       .label = "Client certificate and key",
       .section = Section::security,
       .holds = Holds::private_key},
      {.name = "tls_certificate_key_password",
       .help = "The password of that key.",
       .secret = true,
       .aliases = {"tlsCertificateKeyFilePassword"},
       .label = "Password of the key",
       .section = Section::security},
      {.name = "tls_allow_invalid_hostnames",
       .type = boolean,
       .help = "Accept a server certificate that was made for another name.",
       .default_value = "false",
       .aliases = {"tlsAllowInvalidHostnames"},
       .label = "Accept any host name",
       .section = Section::security},
      {.name = "tls_allow_invalid_certificates",
       .type = boolean,
       .help = "Accept any server certificate, and so any impostor.",
       .default_value = "false",
       .aliases = {"tlsAllowInvalidCertificates", "tlsInsecure"},
       .label = "Accept any certificate",
       .section = Section::security},
  };
}

// The settings that a source and a target share.
std::vector<SettingSpec> connection_settings() {
  using enum SettingSpec::Type;
  std::vector<SettingSpec> specs{
      {.name = "auth_source",
       .help = "The database that the user was created in, if it is not the URL's.",
       .aliases = {"authSource"},
       .label = "Authentication database",
       .section = Section::base},
      {.name = "auth_mechanism",
       .type = choice,
       .help = "How to log in. Left out, it is the best SCRAM that the server offers.",
       .choices = {"SCRAM-SHA-256", "SCRAM-SHA-1", "MONGODB-X509", "PLAIN"},
       .aliases = {"authMechanism"},
       .label = "Authentication mechanism",
       .section = Section::security},
      {.name = "replica_set",
       .help = "The name that the replica set must have.",
       .aliases = {"replicaSet"}},
      {.name = "direct_connection",
       .type = boolean,
       .help = "Use the URL's one host, and do not look for the other members of its replica set.",
       .default_value = "false",
       .aliases = {"directConnection"}},
      {.name = "connect_timeout",
       .type = duration,
       .help = "How long to wait for a server to accept a connection.",
       .default_value = "10s",
       .min = 100,
       .max = an_hour_in_milliseconds},
      {.name = "timeout",
       .type = duration,
       .help = "How long the server may spend on one command.",
       .default_value = "30s",
       .min = 100,
       .max = an_hour_in_milliseconds},
      {.name = "max_connections",
       .type = integer,
       .help = "The most connections to each server.",
       .default_value = "16",
       .min = 1,
       .max = 1000,
       .aliases = {"maxPoolSize"}},
      {.name = "compressors",
       .type = text_list,
       .help = "Compress traffic with the first of these that the server has: zstd, snappy, zlib."},
      {.name = "app_name",
       .help = "Follows `rowtide` in the name that the server logs for these connections.",
       .aliases = {"appName"},
       .label = "Application name"},
  };
  for (SettingSpec& spec : tls_settings()) specs.push_back(std::move(spec));
  return specs;
}

}  // namespace

std::vector<SettingSpec> source_settings() {
  using enum SettingSpec::Type;
  std::vector<SettingSpec> specs = connection_settings();
  specs.insert(
      specs.end(),
      {{.name = "sample_size",
        .type = integer,
        .help = "How many documents of a collection decide its first columns on a target that "
                "keeps tables. Half are its first by `_id`, and half its last.",
        .default_value = "1000",
        .min = 1,
        .max = 1'000'000},
       {.name = "json_fields",
        .type = text_list,
        .help = "Fields that become JSON columns, and so can have any type, as collection.field or "
                "database.collection.field."},
       {.name = "chunk_size",
        .type = integer,
        .help = "About how many documents a copy reads as one chunk, which is the most that a "
                "reader repeats after a restart.",
        .default_value = "50000",
        .min = 1},
       {.name = "write_concern",
        .help = "Accepted because many URLs have it. A source writes nothing.",
        .aliases = {"w"}},
       {.name = "retry_writes",
        .type = boolean,
        .help = "Accepted because many URLs have it.",
        .aliases = {"retryWrites"}}});
  return specs;
}

std::vector<SettingSpec> target_settings() {
  using enum SettingSpec::Type;
  std::vector<SettingSpec> specs = connection_settings();
  specs.insert(
      specs.end(),
      {{.name = "write_concern",
        .help = "Who must have a write before it counts: majority, a number of members, or the "
                "name of a custom write concern.",
        .default_value = "majority",
        .aliases = {"w"}},
       {.name = "journal",
        .type = boolean,
        .help = "A write counts only once it is on disk.",
        .default_value = "true",
        .label = "Wait for the disk"},
       {.name = "retry_writes",
        .type = boolean,
        .help = "Accepted because many URLs have it. Rowtide always retries by itself.",
        .aliases = {"retryWrites"}}});
  return specs;
}

std::vector<SettingSpec> table_settings() {
  using enum SettingSpec::Type;
  return {
      {.name = "document_key.prefix",
       .help = "What `_id` starts with, in place of the source's schema and table. May be empty.",
       .section = Section::base},
      {.name = "document_key.separator",
       .help = "What joins the parts of `_id`. May be empty if the parts can still be told apart.",
       .default_value = "::",
       .section = Section::base},
      {.name = "document_key.fields",
       .type = text_list,
       .help = "All of the key's fields, in the order that `_id` has them.",
       .section = Section::base,
       .holds = Holds::key_columns},
      {.name = "document_key.suffix", .help = "What `_id` ends with.", .section = Section::base},
      {.name = "update",
       .type = choice,
       .help =
           "`set` keeps fields that others added. `replace` rewrites the whole document. `auto` "
           "is `set` for rows, and `replace` for documents that arrive whole.",
       .default_value = "auto",
       .choices = {"auto", "replace", "set"}},
  };
}

}  // namespace rowtide::mongodb
