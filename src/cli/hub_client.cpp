#include "cli/hub_client.h"

#include <absl/strings/ascii.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <utility>
#include <vector>

#include "base/problem.h"
#include "clients/curl/client.h"
#include "clients/tls/loopback.h"
#include "config/report.h"

namespace rowtide::cli {
namespace {

constexpr std::size_t largest_reply = std::size_t{256} << 20;

std::string host_of_url(const std::string& url) {
  const std::string rest = url.substr(url.find("://") + 3);
  if (rest.starts_with('[')) return rest.substr(1, rest.find(']') - 1);
  return rest.substr(0, rest.find_first_of(":/"));
}

}  // namespace

HubClient::HubClient(Options options, std::stop_token stop)
    : options_(std::move(options)), stop_(std::move(stop)) {
  std::string& url = options_.url;
  absl::StripAsciiWhitespace(&url);
  const bool has_scheme = url.contains("://");
  if (!has_scheme) url.insert(0, "http://");
  while (url.ends_with('/')) url.pop_back();
  if (url.find_first_of("@?#") != std::string::npos) {
    refuse_config("config.usage", "The hub's URL has a user, a query or a fragment.",
                  "Give --hub https://host:port, and put a token in ROWTIDE_TOKEN.");
  }
  if (!has_scheme && !tls::is_loopback(host_of_url(url))) {
    refuse_config("config.usage",
                  "The hub's URL has no scheme, so the token would go in the clear.",
                  "Begin it with https://, or with http:// if the network is safe.");
  }
  absl::StripAsciiWhitespace(&options_.token);
  if (options_.token.empty() || !std::ranges::all_of(options_.token, absl::ascii_isgraph)) {
    refuse_config("config.no_token", "ROWTIDE_TOKEN does not hold an API token.",
                  "Make one with POST /api/v1/tokens, and export it. With no hub, `rowtide list` "
                  "shows this machine's pipelines, and `rowtide drop` removes one.");
  }
}

std::string HubClient::text(const std::string& method, const std::string& path,
                            const Json& body) const {
  const std::string request = body.is_null() ? "" : hub::to_line(body);
  curl::Client client;
  client.begin(options_.url + "/api/v1" + path, "http,https");
  // Without TLS, a proxy would see the token.
  if (!options_.url.starts_with("https:")) client.set(CURLOPT_PROXY, "");
  if (!options_.ca_file.empty()) client.set(CURLOPT_CAINFO, options_.ca_file.c_str());
  client.set(CURLOPT_CUSTOMREQUEST, method.c_str());
  client.set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
  client.set(CURLOPT_XOAUTH2_BEARER, options_.token.c_str());
  client.set_list(CURLOPT_HTTPHEADER, std::array{std::string("Content-Type: application/json")});
  if (!request.empty()) client.set(CURLOPT_POSTFIELDS, request.c_str());
  client.set(CURLOPT_CONNECTTIMEOUT, 10L);

  curl::Result reply = client.perform(largest_reply, stop_);
  if (reply.code != CURLE_OK) {
    throw Error({.code = "hub.unreachable",
                 .summary = fmt::format("Cannot reach a hub at {}.", options_.url),
                 .cause = reply.error,
                 .fix = "Check that `rowtide serve` runs, and --hub. For a certificate from your "
                        "own authority, add --hub-ca."});
  }
  if (reply.status / 100 == 2) return std::move(reply.body);
  const Json refusal = Json::parse(reply.body, nullptr, /*allow_exceptions=*/false);
  if (!refusal.contains("problems") || refusal.at("problems").empty()) {
    throw_strange_reply(reply.status);
  }
  throw Error(refusal.at("problems").get<std::vector<Problem>>());
}

Json HubClient::json(const std::string& method, const std::string& path, const Json& body) const {
  Json reply = Json::parse(text(method, path, body), nullptr, /*allow_exceptions=*/false);
  if (!reply.is_object()) throw_strange_reply(200);
  return reply;
}

void HubClient::throw_strange_reply(long status) const {
  throw Error({.code = "hub.strange_reply",
               .summary = fmt::format("What answers at {} is not a hub.", options_.url),
               .cause = fmt::format("Its reply has the status {}.", status),
               .fix = "Check --hub, and any proxy in front of the hub."});
}

}  // namespace rowtide::cli
