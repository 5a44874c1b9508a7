#include "clients/s3/http.h"

#include <fmt/core.h>
#include <sodium.h>

#include <array>
#include <utility>

namespace rowtide::s3 {
namespace {

constexpr std::size_t largest_answer = std::size_t{1} << 20;

std::string sha256_hex(std::string_view bytes) {
  std::array<unsigned char, crypto_hash_sha256_BYTES> hash{};
  crypto_hash_sha256(hash.data(), reinterpret_cast<const unsigned char*>(bytes.data()),
                     bytes.size());
  std::array<char, 2 * crypto_hash_sha256_BYTES + 1> hex{};
  return sodium_bin2hex(hex.data(), hex.size(), hash.data(), hash.size());
}

void configure(curl::Client& client, const Request& request) {
  const long timeout = request.timeout.count();
  std::vector<std::string> headers = request.headers;
  client.begin(request.url, "http,https");
  client.set(CURLOPT_PATH_AS_IS, 1L);
  client.set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
  client.set(CURLOPT_NOSIGNAL, 1L);
  client.set(CURLOPT_CONNECTTIMEOUT, timeout);
  client.set(CURLOPT_LOW_SPEED_LIMIT, 1L);
  client.set(CURLOPT_LOW_SPEED_TIME, timeout);
  if (request.avoids_proxy) client.set(CURLOPT_NOPROXY, "*");
  if (!request.ca_file.empty()) {
    client.set(CURLOPT_CAINFO, request.ca_file.c_str());
    client.set(CURLOPT_CAPATH, nullptr);  // Otherwise the system's authorities are trusted too.
  }
  if (request.method == "PUT" || request.method == "POST") {
    headers.emplace_back("content-type: application/octet-stream");
    client.set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
    client.set(CURLOPT_POSTFIELDS, request.body.empty() ? "" : request.body.data());
  }
  if (const auto& signer = request.signer) {
    client.set(CURLOPT_AWS_SIGV4, fmt::format("aws:amz:{}:s3", signer->region).c_str());
    client.set(CURLOPT_USERNAME, signer->key_id.c_str());
    client.set(CURLOPT_PASSWORD, signer->secret.c_str());
    // S3 insists on this header, and libcurl 7.88 does not add it.
    headers.push_back("x-amz-content-sha256: " + sha256_hex(request.body));
  }
  client.set_list(CURLOPT_HTTPHEADER, headers);
}

}  // namespace

std::string Response::header(const std::string& name) const {
  const auto found = headers.find(name);
  return found == headers.end() ? "" : found->second;
}

std::string Response::element(std::string_view name) const {
  const std::string tag = fmt::format("<{}>", name);
  const std::size_t found = body.find(tag);
  if (found == std::string::npos) return {};
  const std::size_t start = found + tag.size();
  return body.substr(start, body.find('<', start) - start);
}

Response send_request(curl::Client& client, const Request& request, Stop stop) {
  configure(client, request);
  curl::Result result = client.perform(largest_answer, stop);
  throw_if_stopped(stop);
  if (result.code != CURLE_OK) {
    return {.is_tls_failure = result.code == CURLE_PEER_FAILED_VERIFICATION ||
                              result.code == CURLE_SSL_CACERT_BADFILE,
            .body = std::move(result.error)};
  }
  return {
      .status = result.status, .headers = client.reply_headers(), .body = std::move(result.body)};
}

}  // namespace rowtide::s3
