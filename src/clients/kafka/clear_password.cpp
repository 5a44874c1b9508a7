#include "clients/kafka/clear_password.h"

#include <absl/strings/match.h>
#include <arpa/inet.h>
#include <netinet/in.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <string>
#include <system_error>

#include "clients/kafka/client_config.h"
#include "clients/tls/loopback.h"

namespace rowtide::kafka {
namespace {

// connect() never gives it, so the client's words tell this refusal from any other.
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

}  // namespace

void keep_password_on_loopback(rd_kafka_conf_t& config, const Endpoint& endpoint) {
  if (!has_property(config, "security.protocol", "sasl_plaintext") ||
      !has_property(config, "sasl.mechanisms", "plain") || has_chosen_protocol(endpoint.settings)) {
    return;
  }
  if (!std::ranges::all_of(endpoint.hosts, tls::is_loopback, &Host::name))
    throw Error(clear_password());
  rd_kafka_conf_set_connect_cb(&config, connect_to_loopback);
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
