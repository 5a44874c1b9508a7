#include "clients/kafka/client_config.h"

#include <absl/strings/ascii.h>
#include <absl/strings/match.h>
#include <absl/strings/str_split.h>
#include <arpa/inet.h>
#include <fmt/core.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <system_error>

#include "base/pattern.h"
#include "base/problem.h"
#include "clients/tls/loopback.h"

namespace rowtide::kafka {
namespace {

[[noreturn]] void refuse_property(std::string summary, std::string fix) {
  throw Error({.code = "config.bad_value", .summary = std::move(summary), .fix = std::move(fix)});
}

std::string broker_list(const Endpoint& endpoint) {
  std::string list;
  for (const Host& host : endpoint.hosts) {
    const std::string name = host.name.contains(':') ? '[' + host.name + ']' : host.name;
    list += fmt::format("{}{}:{}", list.empty() ? "" : ",", name, host.port.value_or(9092));
  }
  return list;
}

void add_security(const Endpoint& endpoint, const tls::PemFiles& files, Properties& properties) {
  const Settings& settings = endpoint.settings;
  std::string tls = settings.text("tls");
  if (tls.empty()) {
    tls =
        settings.has("tls_ca_file") || settings.has("tls_certificate_file") ? "verify-host" : "off";
  }
  properties["security.protocol"] =
      std::string(endpoint.user.empty() ? "" : "sasl_") + (tls == "off" ? "plaintext" : "ssl");
  if (!endpoint.user.empty()) {
    properties["sasl.mechanism"] = absl::AsciiStrToUpper(settings.text("sasl_mechanism"));
    properties["sasl.username"] = endpoint.user;
    properties["sasl.password"] = endpoint.password;
  }
  if (tls == "off") return;
  properties["enable.ssl.certificate.verification"] = tls == "trust" ? "false" : "true";
  properties["ssl.endpoint.identification.algorithm"] = tls == "verify-host" ? "https" : "none";
  const Properties given{
      {"ssl.ca.location", files.authorities()},
      {"ssl.certificate.location", files.certificate()},
      {"ssl.key.location", files.key().empty() ? files.certificate() : files.key()},
      {"ssl.key.password", settings.text("tls_key_password")}};
  for (const auto& [property, value] : given) {
    if (!value.empty()) properties[property] = value;
  }
}

Properties own_properties(const Endpoint& endpoint, const tls::PemFiles& files) {
  const Settings& settings = endpoint.settings;
  Properties properties{
      {"bootstrap.servers", broker_list(endpoint)},
      {"client.id", "rowtide"},
      {"enable.idempotence", "true"},
      {"acks", "all"},
      {"partitioner", "murmur2_random"},
      {"compression.type", settings.text("compression")},
      {"message.timeout.ms", settings.canonical("delivery_timeout")},
      {"message.max.bytes", "1048576"},
      {"queue.buffering.max.kbytes", "65536"},
      {"queue.buffering.max.messages", "1000000"},
      {"socket.nagle.disable", "true"},
      {"socket.keepalive.enable", "true"},
      {"reconnect.backoff.max.ms", "2000"},
      {"log_level", "0"},
  };
  add_security(endpoint, files, properties);
  return properties;
}

void set_property(rd_kafka_conf_t& config, const std::string& name, const std::string& value) {
  // librdkafka's message would quote the value, which may be a secret.
  std::array<char, 512> ignored{};
  const rd_kafka_conf_res_t result =
      rd_kafka_conf_set(&config, name.c_str(), value.c_str(), ignored.data(), ignored.size());
  if (result == RD_KAFKA_CONF_OK) return;
  refuse_property(result == RD_KAFKA_CONF_UNKNOWN
                      ? fmt::format("The producer has no setting `{}`.", name)
                      : fmt::format("The value of the producer's `{}` is not valid.", name),
                  "See librdkafka's CONFIGURATION.md. Some of Java's settings have other names.");
}

// None of these can name a file or a program, so a hub takes them from any user.
bool is_tuning(const std::string& name) {
  static const Pattern names(R"([a-z.]+\.(ms|size|k?bytes|messages|connection)|client\.(id|rack))");
  return names.matches(name);
}

bool weakens_delivery(const std::string& name, const std::string& value) {
  if (name.ends_with("acks")) return value != "all" && value != "-1";
  if (name == "enable.idempotence") return value != "true";
  return name == "transactional.id" || name == "delivery.report.only.error";
}

ClientConfig configure_client(const Endpoint& endpoint, const tls::PemFiles& files) {
  ClientConfig config(rd_kafka_conf_new());
  for (const auto& [name, value] : own_properties(endpoint, files))
    set_property(*config, name, value);
  for (const std::string_view setting : {"tuning", "producer", "producer_secrets"}) {
    for (const auto& [name, value] : read_properties(endpoint.settings, setting)) {
      if (setting == "tuning" && !is_tuning(name)) {
        refuse_property(fmt::format("The producer's `{}` is not a size or a time.", name),
                        "Move it from `tuning` to `producer`.");
      }
      if (weakens_delivery(name, absl::AsciiStrToLower(value))) {
        refuse_property(
            fmt::format("The producer's `{}` cannot be changed.", name),
            "Remove it. Rowtide needs every record acknowledged by all replicas, in order.");
      }
      if (setting == "producer" &&
          (name.ends_with("password") || name.ends_with("secret") || name == "ssl.key.pem")) {
        refuse_property(fmt::format("The producer's `{}` is a secret.", name),
                        "Move it to `producer_secrets`, which no export shows.");
      }
      set_property(*config, name, value);
    }
  }
  return config;
}

// connect() never gives this errno, so its text in librdkafka's message identifies our refusal.
constexpr int refused_off_loopback = ENOKEY;

bool is_loopback(const in_addr& address) { return ntohl(address.s_addr) >> 24 == IN_LOOPBACKNET; }

bool is_loopback(const in6_addr& address) {
  return IN6_IS_ADDR_LOOPBACK(&address) ||
         (IN6_IS_ADDR_V4MAPPED(&address) && address.s6_addr[12] == IN_LOOPBACKNET);
}

bool has_property(const rd_kafka_conf_t& config, const char* name, const char* value) {
  std::array<char, 32> text{};
  std::size_t size = text.size();
  rd_kafka_conf_get(&config, name, text.data(), &size);
  return absl::EqualsIgnoreCase(text.data(), value);
}

bool has_chosen_protocol(const Settings& settings) {
  const auto is_protocol = [](const auto& item) { return item.first == "security.protocol"; };
  return !settings.text("tls").empty() ||
         std::ranges::any_of(read_properties(settings, "producer"), is_protocol) ||
         std::ranges::any_of(read_properties(settings, "producer_secrets"), is_protocol);
}

int connect_to_loopback(int socket, const sockaddr* address, int size, const char* /*broker*/,
                        void* /*opaque*/) {
  if (const int refusal = refusal_of(*address)) return refusal;
  const bool has_begun =
      connect(socket, address, static_cast<socklen_t>(size)) == 0 || errno == EINPROGRESS;
  return has_begun ? 0 : errno;
}

// Refuses a clear password at once if the URL names another machine. Otherwise it makes the client
// refuse any such address that a broker advertises.
void keep_password_on_loopback(rd_kafka_conf_t& config, const Endpoint& endpoint) {
  if (!has_property(config, "security.protocol", "sasl_plaintext") ||
      !has_property(config, "sasl.mechanisms", "plain") || has_chosen_protocol(endpoint.settings)) {
    return;
  }
  if (!std::ranges::all_of(endpoint.hosts, tls::is_loopback, &Host::name))
    throw Error(clear_password());
  rd_kafka_conf_set_connect_cb(&config, connect_to_loopback);
}

}  // namespace

std::pair<std::string, std::string> read_property(const std::string& item,
                                                  std::string_view setting) {
  if (!item.contains('=')) {
    refuse_property(fmt::format("An item of `{}` has no value.", setting), "Write name=value.");
  }
  std::pair<std::string, std::string> property = absl::StrSplit(item, absl::MaxSplits('=', 1));
  absl::StripAsciiWhitespace(&property.first);
  absl::StripAsciiWhitespace(&property.second);
  return property;
}

std::vector<std::pair<std::string, std::string>> read_properties(const Settings& settings,
                                                                 std::string_view setting) {
  std::vector<std::pair<std::string, std::string>> properties;
  for (const std::string& item : settings.list(setting)) {
    properties.push_back(read_property(item, setting));
  }
  return properties;
}

void require_valid_producer(const Endpoint& endpoint) {
  configure_client(endpoint, tls::PemFiles(tls::Files{}));
}

ClientConfig make_client_config(const Endpoint& endpoint, const tls::PemFiles& files,
                                const Properties& overrides) {
  ClientConfig config = configure_client(endpoint, files);
  keep_password_on_loopback(*config, endpoint);
  // librdkafka spins while a record is past its linger and an earlier batch is unanswered. No
  // record waits this long, because every writer flushes as soon as it has nothing to add.
  set_property(*config, "linger.ms", "500");
  for (const auto& [name, value] : overrides) set_property(*config, name, value);
  return config;
}

int refusal_of(const sockaddr& address) {
  const bool is_near = address.sa_family == AF_INET
                           ? is_loopback(reinterpret_cast<const sockaddr_in&>(address).sin_addr)
                           : is_loopback(reinterpret_cast<const sockaddr_in6&>(address).sin6_addr);
  return is_near ? 0 : refused_off_loopback;
}

bool is_refused_off_loopback(std::string_view words) {
  return words.contains(std::generic_category().message(refused_off_loopback));
}

Problem clear_password() {
  return {.code = "kafka.clear_password",
          .summary = "Kafka's password would cross the network in the clear.",
          .cause = "A broker is on another machine, and nothing turns TLS on.",
          .fix =
              "Set `tls: verify-host`, or in a URL ?tls=verify-host. If the brokers have no TLS "
              "and you trust the network, set `tls: off`, or ?tls=off."};
}

}  // namespace rowtide::kafka
