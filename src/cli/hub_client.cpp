#include "cli/hub_client.h"

#include <absl/strings/ascii.h>
#include <curl/curl.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <new>
#include <utility>

#include "base/handle.h"
#include "clients/tls/loopback.h"
#include "config/report.h"

namespace rowtide::cli {
namespace {

constexpr std::size_t largest_reply = std::size_t{256} << 20;

std::size_t gather_reply(char* bytes, std::size_t /*one*/, std::size_t size, void* reply) {
  return static_cast<std::string*>(reply)->append(bytes, size).size() > largest_reply ? 0 : size;
}

int is_interrupted(void* stop, curl_off_t, curl_off_t, curl_off_t, curl_off_t) {
  return static_cast<const std::stop_token*>(stop)->stop_requested() ? 1 : 0;
}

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
                  "Make one with POST /api/v1/tokens, and export it.");
  }
}

std::string HubClient::text(const std::string& method, const std::string& path,
                            const Json& body) const {
  const Handle<CURL, curl_easy_cleanup> easy(curl_easy_init());
  const Handle<curl_slist, curl_slist_free_all> headers(
      curl_slist_append(nullptr, "Content-Type: application/json"));
  if (!easy || !headers) throw std::bad_alloc{};
  const auto set = [&](CURLoption option, auto value) {
    curl_easy_setopt(easy.get(), option, value);
  };
  const std::string request = body.is_null() ? "" : hub::to_line(body);
  std::string reply;
  std::array<char, CURL_ERROR_SIZE> cause{};
  set(CURLOPT_URL, (options_.url + "/api/v1" + path).c_str());
  set(CURLOPT_PROTOCOLS_STR, "http,https");
  if (!options_.url.starts_with("https:")) set(CURLOPT_PROXY, "");  // It would see the token.
  if (!options_.ca_file.empty()) set(CURLOPT_CAINFO, options_.ca_file.c_str());
  set(CURLOPT_CUSTOMREQUEST, method.c_str());
  set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
  set(CURLOPT_XOAUTH2_BEARER, options_.token.c_str());
  set(CURLOPT_HTTPHEADER, headers.get());
  if (!request.empty()) set(CURLOPT_POSTFIELDS, request.c_str());
  set(CURLOPT_CONNECTTIMEOUT, 10L);
  set(CURLOPT_WRITEFUNCTION, gather_reply);
  set(CURLOPT_WRITEDATA, &reply);
  set(CURLOPT_NOPROGRESS, 0L);
  set(CURLOPT_XFERINFOFUNCTION, is_interrupted);
  set(CURLOPT_XFERINFODATA, &stop_);
  set(CURLOPT_ERRORBUFFER, cause.data());

  if (curl_easy_perform(easy.get()) != CURLE_OK) {
    throw_if_stopped(stop_);
    throw Error({.code = "hub.unreachable",
                 .summary = fmt::format("Cannot reach a hub at {}.", options_.url),
                 .cause = cause.data(),
                 .fix = "Check that `rowtide serve` runs, and --hub. For a certificate from your "
                        "own authority, add --hub-ca."});
  }
  long status = 0;
  curl_easy_getinfo(easy.get(), CURLINFO_RESPONSE_CODE, &status);
  if (status / 100 == 2) return reply;
  const Json refusal = Json::parse(reply, nullptr, /*allow_exceptions=*/false);
  if (!refusal.contains("problems") || refusal.at("problems").empty()) throw_strange_reply(status);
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
