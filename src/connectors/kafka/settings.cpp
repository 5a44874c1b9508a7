#include "connectors/kafka/settings.h"

#include "clients/tls/pem_files.h"
#include "formats/debezium/format.h"

namespace rowtide::kafka {
namespace {

using enum SettingSpec::Type;

constexpr std::int64_t hour_in_ms = 3'600'000;

std::vector<SettingSpec> connection_settings() {
  return {
      {.name = "tls",
       .type = choice,
       .help = "trust encrypts, verify-ca also checks the certificate, and verify-host also checks "
               "the name in it. Unset, it is verify-host if a TLS file is named, or else off. "
               "A plain login at another machine needs it set.",
       .choices = {"off", "trust", "verify-ca", "verify-host"},
       .label = "TLS mode",
       .section = Section::security},
      {.name = "sasl_mechanism",
       .type = choice,
       .help = "How the URL's user logs in, if it has one.",
       .default_value = "plain",
       .choices = {"plain", "scram-sha-256", "scram-sha-512"},
       .label = "SASL mechanism",
       .section = Section::security},
      {.name = "connect_timeout",
       .type = duration,
       .help = "How long the cluster may take to answer a question.",
       .default_value = "10s",
       .min = 100,
       .max = hour_in_ms},
      {.name = "delivery_timeout",
       .type = duration,
       .help = "How long a record may stay unacknowledged before its entity shows an error.",
       .default_value = "30s",
       .min = 1000,
       .max = hour_in_ms},
      {.name = "compression",
       .type = choice,
       .help = "How batches of records are compressed.",
       .default_value = "lz4",
       .choices = {"none", "gzip", "snappy", "lz4", "zstd"}},
      {.name = "tuning",
       .type = text_list,
       .help = "The sizes, times and client.id of librdkafka's producer, as name=value."},
      {.name = "producer",
       .type = text_list,
       .help = "Any of its settings, as name=value.",
       .reach = SettingSpec::Reach::programs,
       .label = "Producer settings"},
      {.name = "producer_secrets",
       .type = text_list,
       .help = "The same, for those whose values are secret.",
       .secret = true,
       .reach = SettingSpec::Reach::programs},
  };
}

std::vector<SettingSpec> topic_settings() {
  return {
      {.name = "create_topics",
       .type = boolean,
       .help = "Whether Rowtide makes missing topics. If not, they must exist or the brokers must "
               "make them.",
       .default_value = "false",
       .label = "Create missing topics",
       .section = Section::base},
      {.name = "new_topics.partitions",
       .type = integer,
       .help = "Unset, the brokers decide.",
       .min = 1,
       .max = 100'000},
      {.name = "new_topics.replication_factor",
       .type = integer,
       .help = "Unset, the brokers decide.",
       .min = 1,
       .max = 32'767},
      {.name = "new_topics.config",
       .type = text_list,
       .help = "Their settings, as name=value: cleanup.policy=compact."},
      {.name = "new_topics.groups",
       .type = text_list,
       .help =
           "PATTERN => name=value. A topic gets the items of the first pattern that it matches, "
           "in place of `config`. They may also set partitions and replication.factor."},
      {.name = "unlogged_changes",
       .type = choice,
       .help = "Whether a table is sent again when a schema change may have changed its rows "
               "without logging them, or a warning says so.",
       .default_value = "resend",
       .choices = {"resend", "warn"}},
  };
}

}  // namespace

std::vector<SettingSpec> target_settings() {
  std::vector<SettingSpec> specs = connection_settings();
  for (const auto& more : {tls::file_settings(), topic_settings(), debezium::format_settings()}) {
    specs.insert(specs.end(), more.begin(), more.end());
  }
  return specs;
}

}  // namespace rowtide::kafka
