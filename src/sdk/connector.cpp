#include "sdk/connector.h"

namespace rowtide {

std::string to_string(const Endpoint& endpoint) {
  std::string url = endpoint.scheme + "://";
  if (!endpoint.user.empty()) url += endpoint.user + '@';
  for (const Host& host : endpoint.hosts) {
    if (&host != &endpoint.hosts.front()) url += ',';
    url += host.name.contains(':') ? '[' + host.name + ']' : host.name;
    if (host.port) url += ':' + std::to_string(*host.port);
  }
  return url + '/' + endpoint.database;
}

}  // namespace rowtide
