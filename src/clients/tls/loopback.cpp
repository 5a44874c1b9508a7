#include "clients/tls/loopback.h"

#include <absl/strings/match.h>
#include <arpa/inet.h>
#include <netinet/in.h>

namespace rowtide::tls {

bool is_loopback(const std::string& host) {
  if (in_addr address{}; inet_pton(AF_INET, host.c_str(), &address) == 1) {
    return ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
  }
  if (in6_addr address{}; inet_pton(AF_INET6, host.c_str(), &address) == 1) {
    return IN6_IS_ADDR_LOOPBACK(&address);
  }
  return host.starts_with('/') || absl::EqualsIgnoreCase(host, "localhost");
}

}  // namespace rowtide::tls
