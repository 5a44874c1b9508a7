#include "clients/mysql/settings.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>

#include "clients/tls/pem_files.h"

namespace rowtide::mysql {
namespace {

using SettingType = SettingSpec::Type;

SettingSpec time_limit(std::string_view name, std::string_view usual, std::string_view help) {
  constexpr std::int64_t one_day = 86'400'000;
  return {name, SettingType::duration, help, usual, {}, 1000, one_day};
}

SettingSpec row_limit(std::string_view name, std::string_view usual, std::string_view help) {
  return {name, SettingType::integer, help, usual, {}, 1, 250'000};
}

}  // namespace

std::vector<SettingSpec> connection_settings() {
  std::vector<SettingSpec> specs{
      {.name = "tls",
       .type = SettingType::choice,
       .help = "prefer encrypts if the server offers it, trust insists on it, verify-ca also "
               "checks the certificate, and verify-host also checks the name in it. With "
               "tls_ca_file, prefer means verify-ca.",
       .default_value = "prefer",
       .choices = {"off", "prefer", "trust", "verify-ca", "verify-host"},
       .label = "TLS mode",
       .section = Section::security},
      {.name = "host_selection",
       .type = SettingType::choice,
       .help = "Whether a new connection goes to the first of the URL's hosts that works, or to "
               "each in turn.",
       .default_value = "failover",
       .choices = {"failover", "round-robin"}},
      time_limit("connect_timeout", "10s", "How long each host may take to let Rowtide in."),
      time_limit("query_timeout", "5m", "How long the server may stay silent in a statement."),
      time_limit("lock_timeout", "30s", "How long a statement waits for a lock."),
      {.name = "max_connections",
       .type = SettingType::integer,
       .help = "The size of the pool. Connections are opened as needed.",
       .default_value = "25",
       .min = 5,
       .max = 1024},
      {.name = "driver_options",
       .type = SettingType::text_list,
       .help = "Options of MariaDB Connector/C, as name=value: bind_address, compress, "
               "default_auth, plugin_dir, server_public_key, tls_cipher, tls_crl, tls_version.",
       .reach = SettingSpec::Reach::programs},
      {.name = "session_variables",
       .type = SettingType::text_list,
       .help = "Server variables to set in each session, as name=value. Those that Rowtide sets "
               "win."},
  };
  const std::vector<SettingSpec> files = tls::file_settings();
  specs.insert(specs.begin() + 1, files.begin(), files.end());
  return specs;
}

std::vector<SettingSpec> target_settings() {
  std::vector<SettingSpec> specs = connection_settings();
  specs.push_back({.name = "prepared_statements",
                   .type = SettingType::boolean,
                   .help = "Whether standard writes send rows as the parameters of statements "
                           "that the server has prepared.",
                   .default_value = "false"});
  specs.push_back({.name = "staging_schema",
                   .help = "The database for staging tables. Empty, none are used.",
                   .default_value = "rowtide",
                   .label = "Staging database"});
  specs.push_back({.name = "create_staging_schema",
                   .type = SettingType::boolean,
                   .help = "Whether Rowtide makes that database if it is missing.",
                   .default_value = "true",
                   .label = "Create the staging database"});
  return specs;
}

std::vector<SettingSpec> table_settings() {
  return {row_limit("write_rows", "500", "The most rows in one INSERT."),
          row_limit("delete_rows", "1000", "The most keys in one DELETE."),
          row_limit("load_rows", "250000", "The most rows in one LOAD DATA.")};
}

Profile profile() {
  return {.usual_port = 3306,
          .column_types = {"varchar(255)", "text", "longtext", "smallint", "int", "bigint",
                           "decimal(18,2)", "float", "double", "date", "time(6)", "datetime(6)",
                           "json", "longblob"}};
}

std::vector<std::pair<std::string, std::string>> named_values(const Settings& settings,
                                                              std::string_view list) {
  std::vector<std::pair<std::string, std::string>> pairs;
  for (const std::string& item : settings.list(list)) {
    const std::size_t equals = item.find('=');
    std::string name = absl::AsciiStrToLower(absl::StripAsciiWhitespace(item.substr(0, equals)));
    const auto is_plain = [](unsigned char c) { return absl::ascii_isalnum(c) || c == '_'; };
    if (equals == std::string::npos || name.empty() || !std::ranges::all_of(name, is_plain)) {
      throw bad_setting(fmt::format("Item {} of `{}` is not valid.", pairs.size() + 1, list),
                        "Write each as name=value.");
    }
    pairs.emplace_back(std::move(name), absl::StripAsciiWhitespace(item.substr(equals + 1)));
  }
  return pairs;
}

Error bad_setting(std::string summary, std::string fix) {
  return Error({.code = "mysql.bad_setting", .summary = std::move(summary), .fix = std::move(fix)});
}

}  // namespace rowtide::mysql
