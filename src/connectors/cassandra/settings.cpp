#include "connectors/cassandra/settings.h"

#include <algorithm>
#include <array>
#include <utility>

#include "clients/tls/loopback.h"

namespace rowtide::cassandra {
namespace {

constexpr std::int64_t an_hour_in_milliseconds = 3'600'000;
constexpr std::int64_t a_kilobyte = 1024;
constexpr std::int64_t a_megabyte = 1024 * a_kilobyte;

using Level = std::pair<std::string_view, cql::Consistency>;
constexpr auto levels = std::to_array<Level>({
    {"LOCAL_QUORUM", cql::Consistency::local_quorum},
    {"LOCAL_ONE", cql::Consistency::local_one},
    {"EACH_QUORUM", cql::Consistency::each_quorum},
    {"QUORUM", cql::Consistency::quorum},
    {"ONE", cql::Consistency::one},
    {"TWO", cql::Consistency::two},
    {"THREE", cql::Consistency::three},
    {"ALL", cql::Consistency::all},
});

std::vector<std::string_view> level_names() {
  std::vector<std::string_view> names;
  for (const Level& level : levels) names.push_back(level.first);
  return names;
}

std::vector<SettingSpec> tls_settings() {
  using enum SettingSpec::Type;
  return {
      {.name = "tls",
       .type = boolean,
       .help = "Encrypt connections. On by itself when a TLS file is given. Only `false` lets a "
               "password go to another machine in the clear.",
       .aliases = {"ssl"},
       .label = "Use TLS",
       .section = Section::security},
      {.name = "tls_ca_file",
       .type = path,
       .help = "The authorities to trust, in PEM form, in place of the system's.",
       .label = "Certificate authorities",
       .section = Section::security,
       .holds = Holds::certificate},
      {.name = "tls_certificate_file",
       .type = path,
       .help = "The client's certificate, in PEM form.",
       .label = "Client certificate",
       .section = Section::security,
       .holds = Holds::certificate},
      {.name = "tls_key_file",
       .type = path,
       .help = "The key of that certificate, in PEM form, unless the certificate's file has it.",
       .label = "Client key",
       .section = Section::security,
       .holds = Holds::private_key},
      {.name = "tls_key_password",
       .help = "The password of that key.",
       .secret = true,
       .label = "Password of the key",
       .section = Section::security},
      {.name = "tls_allow_invalid_hostnames",
       .type = boolean,
       .help = "Accept a node's certificate that was made for another name or address.",
       .default_value = "false",
       .label = "Accept any host name",
       .section = Section::security},
  };
}

std::optional<cql::TlsOptions> tls_options(const Settings& settings) {
  cql::TlsOptions tls{.ca_file = settings.text("tls_ca_file"),
                      .certificate_file = settings.text("tls_certificate_file"),
                      .key_file = settings.text("tls_key_file"),
                      .key_password = settings.text("tls_key_password"),
                      .checks_host_name = !settings.flag("tls_allow_invalid_hostnames")};
  const bool has_file = !(tls.ca_file + tls.certificate_file + tls.key_file).empty();
  if (settings.has("tls") ? settings.flag("tls") : has_file) return tls;
  return std::nullopt;
}

}  // namespace

std::vector<SettingSpec> target_settings() {
  using enum SettingSpec::Type;
  std::vector<SettingSpec> specs{
      {.name = "datacenter",
       .help = "The datacenter whose nodes get the requests. Needed where there are several.",
       .aliases = {"local_datacenter"},
       .section = Section::base},
      {.name = "consistency",
       .type = choice,
       .help = "How many replicas must take a write, or answer a read.",
       .default_value = "LOCAL_QUORUM",
       .choices = level_names()},
      {.name = "connect_timeout",
       .type = duration,
       .help = "How long to wait for a node to accept a connection.",
       .default_value = "10s",
       .min = 100,
       .max = an_hour_in_milliseconds},
      {.name = "timeout",
       .type = duration,
       .help = "How long to wait for the answer to a request.",
       .default_value = "30s",
       .min = 100,
       .max = an_hour_in_milliseconds},
      {.name = "max_requests",
       .type = integer,
       .help = "The most requests that each writer has in flight.",
       .default_value = "128",
       .min = 1,
       .max = 1024},
      {.name = "max_row_size",
       .type = size,
       .help = "A larger row is refused. Match it to the server's `max_mutation_size`.",
       .default_value = "16MB",
       .min = a_kilobyte,
       .max = 255 * a_megabyte},
      {.name = "discover_nodes",
       .type = boolean,
       .help = "Use every node of the datacenter. Turn it off where only the URL's hosts can be "
               "reached.",
       .default_value = "true"},
      {.name = "protocol_version",
       .type = choice,
       .help = "The version of the native protocol. `auto` is 4, or 3 for Cassandra 2.1.",
       .default_value = "auto",
       .choices = {"auto", "3", "4"}},
  };
  for (SettingSpec& spec : tls_settings()) specs.push_back(std::move(spec));
  return specs;
}

std::vector<SettingSpec> table_settings() {
  using enum SettingSpec::Type;
  return {
      {.name = "partition_key",
       .type = text_list,
       .help = "The key columns that make the partition key. Left out, it is the first, or those "
               "that `clustering` does not name.",
       .section = Section::base,
       .holds = Holds::key_columns},
      {.name = "clustering",
       .type = text_list,
       .help = "The key columns that order a partition's rows. Left out, it is all the others.",
       .label = "Clustering columns",
       .section = Section::base,
       .holds = Holds::key_columns},
      {.name = "batch.type",
       .type = choice,
       .help = "Whether batches go through Cassandra's batch log.",
       .default_value = "unlogged",
       .choices = {"unlogged", "logged"}},
      {.name = "batch.size",
       .type = size,
       .help = "The largest batch, as the server measures it. One row may exceed it.",
       .default_value = "5kB",
       .min = a_kilobyte,
       .max = 16 * a_megabyte},
      {.name = "batch.rows",
       .type = integer,
       .help = "The most rows in one batch. 1 sends no batches.",
       .default_value = "1000",
       .min = 1,
       .max = 65'535},
      {.name = "batch.partitions",
       .type = integer,
       .help = "The most partitions in one unlogged batch. They all have the same replicas.",
       .default_value = "10",
       .min = 1,
       .max = 65'535},
  };
}

cql::ClusterOptions cluster_options(const Endpoint& endpoint) {
  const Settings& settings = endpoint.settings;
  cql::ClusterOptions options{.user = endpoint.user,
                              .password = endpoint.password,
                              .datacenter = settings.text("datacenter"),
                              .discovers_nodes = settings.flag("discover_nodes"),
                              .tls = tls_options(settings),
                              .connect_timeout = settings.duration("connect_timeout"),
                              .timeout = settings.duration("timeout")};
  if (!settings.has("tls")) options.takes_clear_password = tls::is_loopback;
  for (const Host& host : endpoint.hosts) {
    options.contacts.push_back({host.name, host.port.value_or(cql::usual_port)});
  }
  if (const std::string version = settings.text("protocol_version"); version != "auto") {
    options.version = version == "3" ? cql::Version::v3 : cql::Version::v4;
  }
  return options;
}

cql::Consistency consistency_of(const Settings& settings) {
  return std::ranges::find(levels, settings.text("consistency"), &Level::first)->second;
}

}  // namespace rowtide::cassandra
