#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>

#include "compat/debezium/translator.h"

namespace rowtide::translation {
namespace {

void translate_address(Translator& translator, System system) {
  const bool is_postgres = system == System::postgres;
  const Property hostname = translator.require("database.hostname");
  const Property port = translator.take("database.port");
  constexpr std::int64_t highest_port = 65'535;
  if (translator.number(port, 1) > highest_port) translator.refuse_value(port, "Write a port.");
  if (hostname.value.find_first_of("/@?") != std::string::npos) {
    translator.refuse_value(hostname, "Write a host's name or address, and not a URL.");
  }

  std::vector<std::string> hosts = items_of(hostname.written);
  for (std::string& host : hosts) {
    if (std::ranges::count(host, ':') > 1 && !host.starts_with('['))
      host = fmt::format("[{}]", host);
    if (host.contains(':') && !host.ends_with(']')) continue;
    host += ':' + (port ? port.written : is_postgres ? "5432" : "3306");
  }
  translator.set(
      source_key("url"),
      fmt::format("{}://{}", is_postgres ? "postgres" : "singlestore", fmt::join(hosts, ",")),
      hostname);
  translator.pass(translator.require("database.dbname"), source_key("database"));
  translator.pass(translator.require("database.user"), source_key("user"));
  translator.pass_secret(translator.take("database.password"), source_key("password"));
}

std::string no_counterpart(const std::string& name) {
  return fmt::format("Rowtide has no counterpart of the JDBC parameter {}.", shown(name));
}

// The settings that go to the JDBC driver, from `driver.parameters` and from each `driver.NAME`.
class DriverParameters {
 public:
  explicit DriverParameters(Translator& translator) : translator_(translator) {
    const Property list = translator.take("driver.parameters");
    for (const std::string& item : items_of(list.value, ';')) {
      const std::size_t equals = item.find('=');
      if (equals == std::string::npos) {
        translator.refuse_value(list, "Write name=value, with semicolons between.");
        continue;
      }
      const std::string value(absl::StripAsciiWhitespace(item.substr(equals + 1)));
      keep(item.substr(0, equals), {list.name, value, escaped(value), list.number});
    }
    for (const Property& property : translator.take_all("driver.")) {
      keep(property.name.substr(property.name.find('.') + 1), property);
    }
  }

  // `name` is in lower case.
  Property take(const std::string& name) {
    auto node = parameters_.extract(name);
    return node ? node.mapped() : Property{};
  }

  // The connector's property if one of `own_names` is given, and else the driver's parameter
  // `name`.
  Property take(Words own_names, const std::string& name) {
    const Property own = translator_.take_either(own_names);
    const Property drivers = take(name);
    return own ? own : drivers;
  }

  // Refuses the parameter if it has one of `values`. Those demand encryption, so ignoring them
  // would silently weaken the connection.
  void refuse_demand(const std::string& name, Words values, std::string fix) {
    const auto found = parameters_.find(name);
    if (found == parameters_.end()) return;
    if (std::ranges::count(values, absl::AsciiStrToLower(found->second.value)) == 0) return;
    translator_.refuse(take(name), "config.unsupported", no_counterpart(name), std::move(fix));
  }

  // The JDBC driver ignores unknown parameters, so most only get a warning. Those that would change
  // values or the login are refused.
  void report_the_rest() {
    constexpr auto change_values = std::to_array<std::string_view>(
        {"tinyint1isbit", "yearisdatetype", "transformedbitisboolean", "timezone",
         "vectortypeoutputformat", "credentialtype", "initsql"});
    for (const auto& [name, property] : parameters_) {
      if (std::ranges::count(change_values, name) > 0) {
        translator_.refuse(property, "config.unsupported", no_counterpart(name), "Remove it.");
      } else {
        translator_.warn(property, no_counterpart(name), "It has no effect, so you can remove it.");
      }
    }
  }

 private:
  void keep(const std::string& name, const Property& property) {
    parameters_[absl::AsciiStrToLower(absl::StripAsciiWhitespace(name))] = property;
  }

  Translator& translator_;
  std::map<std::string, Property> parameters_;
};

// Java takes 0 for no limit.
void pass_time_limit(Translator& translator, const Property& property, std::string_view setting,
                     std::int64_t unit_in_ms = 1) {
  constexpr std::int64_t second = 1000;
  constexpr std::int64_t day = 86'400 * second;
  if (const auto count = translator.number(property)) {
    const std::int64_t limit = *count == 0 ? day : std::min(*count, day / unit_in_ms) * unit_in_ms;
    translator.set(source_key(setting), fmt::format("{}ms", std::max(limit, second)), property);
  }
}

// One of: disable, trust, verify-ca, verify-full; or, for PostgreSQL: allow, prefer.
std::string tls_mode(Translator& translator, Property mode, System system) {
  std::ranges::replace(mode.value, '_', '-');
  if (system == System::singlestore) {
    return translator.choice(mode, {"disable", "trust", "verify-ca", "verify-full"});
  }
  return translator.choice(
      mode, {"prefer", "disable", "allow", "require", "trust", "verify-ca", "verify-full"});
}

void translate_singlestore_driver(Translator& translator, DriverParameters& driver) {
  const Property mode = driver.take({"database.ssl.mode"}, "sslmode");
  if (!mode)
    driver.refuse_demand("usessl", {"true", "1", ""}, "Set database.ssl.mode=verify-full instead.");
  translator.set(source_key("tls"),
                 absl::StrReplaceAll(tls_mode(translator, mode, System::singlestore),
                                     {{"disable", "off"}, {"full", "host"}}),
                 mode);
  const Property trusted = driver.take({"database.ssl.truststore"}, "truststore");
  translator.pass_path(trusted, source_key("tls_ca_file"));
  translator.pass_secret(driver.take({"database.ssl.truststore.password"}, "truststorepassword"),
                         source_key("tls_ca_password"));
  translator.pass_path(driver.take({"database.ssl.server.cert"}, "serversslcert"),
                       source_key(trusted ? "tls_extra_ca_file" : "tls_ca_file"));
  translator.pass_path(driver.take({"database.ssl.keystore"}, "keystore"),
                       source_key("tls_certificate_file"));
  translator.pass_secret(driver.take({"database.ssl.keystore.password"}, "keystorepassword"),
                         source_key("tls_key_password"));
  driver.take("keystoretype");  // Rowtide detects a store's type from its content.
  driver.take("truststoretype");

  pass_time_limit(translator, driver.take({"connect.timeout.ms"}, "connecttimeout"),
                  "connect_timeout");
  pass_time_limit(translator, driver.take("sockettimeout"), "query_timeout");
  translator.pass(driver.take("sessionvariables"), source_key("session_variables"));
  for (const auto& [parameter, option] : {std::pair{"usecompression", "compress"},
                                          {"enabledsslprotocols", "tls_version"},
                                          {"localsocketaddress", "bind_address"},
                                          {"serverrsapublickeyfile", "server_public_key"}}) {
    if (const Property given = driver.take(parameter)) {
      translator.add(source_key("driver_options"), fmt::format("{}={}", option, given.written),
                     given);
    }
  }
}

void translate_postgres_driver(Translator& translator, DriverParameters& driver) {
  if (const Property mode = driver.take({"database.sslmode", "database.ssl.mode"}, "sslmode")) {
    const std::string word = tls_mode(translator, mode, System::postgres);
    translator.set(source_key("sslmode"), word == "trust" ? "require" : word, mode);
  } else {
    driver.refuse_demand("ssl", {"true", ""}, "Set database.sslmode=verify-full instead.");
  }
  for (const char* name : {"channelbinding", "gssencmode"}) {
    driver.refuse_demand(name, {"require"}, "Remove it, and set database.sslmode=verify-full.");
  }
  translator.pass_path(
      driver.take({"database.sslrootcert", "database.ssl.truststore", "database.ssl.server.cert"},
                  "sslrootcert"),
      source_key("sslrootcert"));
  translator.pass_secret(translator.take("database.ssl.truststore.password"),
                         source_key("sslrootpassword"));
  // The JDBC driver takes a PKCS#12 key store in `sslkey`, and Rowtide takes it in `sslcert`.
  const Property key = driver.take({"database.sslkey"}, "sslkey");
  const Property certificate =
      driver.take({"database.sslcert", "database.ssl.keystore"}, "sslcert");
  const bool key_is_store = key.value.ends_with(".p12") || key.value.ends_with(".pfx");
  translator.pass_path(key_is_store ? key : certificate, source_key("sslcert"));
  if (!key_is_store) translator.pass_path(key, source_key("sslkey"));
  translator.pass_secret(
      driver.take({"database.sslpassword", "database.ssl.keystore.password"}, "sslpassword"),
      source_key("sslpassword"));

  pass_time_limit(translator, driver.take("connecttimeout"), "connect_timeout", 1000);
  pass_time_limit(translator, translator.take("connect.timeout.ms"), "connect_timeout");
  pass_time_limit(translator, translator.take("database.query.timeout.ms"), "query_timeout");
  pass_time_limit(translator, translator.take("snapshot.lock.timeout.ms"), "lock_timeout");
  translator.pass(driver.take("applicationname"), source_key("application_name"));
  translator.pass(driver.take("options"), source_key("options"));
}

}  // namespace

void translate_connection(Translator& translator, System system) {
  translate_address(translator, system);
  translator.set(source_key("connect_timeout"), "30s");
  DriverParameters driver(translator);
  if (system == System::postgres) {
    translate_postgres_driver(translator, driver);
  } else {
    translate_singlestore_driver(translator, driver);
  }
  driver.report_the_rest();
}

}  // namespace rowtide::translation
